#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'TEXT'
Usage: infra/redrive.sh [STACK]

Redrives a stack's dead-letter queues. Fix the cause first. Duplicate messages are harmless.
STACK defaults to $ADDONKEEPER_STACK, or addonkeeper.
TEXT
}

if (($# > 1)) || [[ ${1:-} == -* ]]; then
  usage
  exit 2
fi
stack=${1:-${ADDONKEEPER_STACK:-addonkeeper}}
outputs=$(aws cloudformation describe-stacks --stack-name "$stack" --query 'Stacks[0].Outputs' --output json)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

output() { jq -er --arg key "$1" '.[] | select(.OutputKey == $key).OutputValue' <<<"$outputs"; }
attribute() {
  aws sqs get-queue-attributes --queue-url "$(output "$1Url")" --attribute-names "$2" --query "Attributes.$2" --output text
}

for queue in WorkDeadLetters SweepDeadLetters; do
  count=$(attribute $queue ApproximateNumberOfMessages)
  if ((count)); then
    aws sqs start-message-move-task --source-arn "$(attribute $queue QueueArn)" >/dev/null
  fi
  echo "$queue: $count moving back"
done

# SQS moves only messages that came from another queue. These are events, so intake is invoked with each.
# One that fails again stays invisible until the loop has processed the others.
url=$(output IntakeDeadLettersUrl) replayed=0 failed=()
while :; do
  message=$(aws sqs receive-message --queue-url "$url" --wait-time-seconds 2 --visibility-timeout 900 \
    --query 'Messages[0]' --output json)
  [[ ${message:-null} == null ]] && break
  id=$(jq -r .MessageId <<<"$message") receipt=$(jq -r .ReceiptHandle <<<"$message")
  [[ -e $scratch/seen-$id ]] && break
  touch "$scratch/seen-$id"
  jq -j .Body <<<"$message" >"$scratch/event"
  if error=$(aws lambda invoke --function-name "$(output IntakeFunction)" --payload "fileb://$scratch/event" \
    --query FunctionError --output text "$scratch/reply") && [[ $error == None ]]; then
    aws sqs delete-message --queue-url "$url" --receipt-handle="$receipt"
    replayed=$((replayed + 1))
  else
    echo "Message $id failed again and stays in the queue. See the log of intake." >&2
    failed+=("$receipt")
  fi
done
for receipt in ${failed[@]+"${failed[@]}"}; do
  aws sqs change-message-visibility --queue-url "$url" --receipt-handle="$receipt" --visibility-timeout 0
done
echo "IntakeDeadLetters: $replayed replayed, ${#failed[@]} failed"
echo "OtherDeadLetters: $(attribute OtherDeadLetters ApproximateNumberOfMessages) to read by hand"
((${#failed[@]} == 0))
