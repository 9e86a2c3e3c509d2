#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'TEXT'
Usage: infra/deploy.sh --bucket NAME [--stack NAME] [--arch x86_64|arm64] [--zips DIR] [Parameter=value ...]

Uploads the zips that infra/package.sh built, then creates or updates the hub stack.
The account and region are the AWS CLI's. On an update, a parameter that is omitted keeps its value.
A new stack is deployed twice: its tables get deletion protection once a rollback no longer has to delete them.

  --bucket  An S3 bucket in the same region, for the zips and the template
  --stack   Default: $ADDONKEEPER_STACK, or addonkeeper
  --arch    Default: the stack's architecture, or x86_64 for a new one
  --zips    The --out directory of package.sh. Default: dist/
TEXT
}

fail() {
  echo "deploy.sh: $*" >&2
  exit 1
}

infra=$(cd "$(dirname "$0")" && pwd)
bucket='' stack=${ADDONKEEPER_STACK:-addonkeeper} arch='' zips=$infra/../dist parameters=()
while (($#)); do
  case $1 in
    --bucket) bucket=${2:?--bucket needs a name} && shift ;;
    --stack) stack=${2:?--stack needs a name} && shift ;;
    --arch) arch=${2:?--arch needs a value} && shift ;;
    --zips) zips=${2:?--zips needs a directory} && shift ;;
    -h | --help) usage && exit ;;
    CodeBucket=* | CodePrefix=* | Architecture=*) fail "${1%%=*} comes from --bucket, --zips and --arch." ;;
    ProtectTables=*) fail "ProtectTables is set by this script: false while it creates the stack, then true." ;;
    [A-Za-z]*=*)
      # The AWS CLI ignores an unknown parameter, so a misspelt ReadOnly would install a stack that writes.
      sed -n '/^Parameters:/,/^[A-Z]/p' "$infra/template.yaml" | grep -Fx "  ${1%%=*}:" >/dev/null ||
        fail "the template has no parameter ${1%%=*}."
      parameters+=("$1")
      ;;
    *) fail "unknown argument $1. See --help." ;;
  esac
  shift
done

[[ $bucket ]] || fail "--bucket is required. See --help."
# Role names are <stack>-<region>-reconcile, and IAM allows 64 characters.
[[ $stack =~ ^[A-Za-z][A-Za-z0-9-]{0,37}$ ]] || fail "a stack name is a letter, then up to 37 letters, digits or hyphens."

error_file=$(mktemp)
trap 'rm -f "$error_file"' EXIT
if ! description=$(aws cloudformation describe-stacks --stack-name "$stack" --output text 2>"$error_file" \
  --query "Stacks[0].[StackStatus, Parameters[?ParameterKey=='Architecture'].ParameterValue | [0]]"); then
  # After any other error the stack may exist, and deploying it as a new one would unprotect its tables.
  grep -qF "Stack with id $stack does not exist" "$error_file" || fail "cannot describe the stack $stack: $(<"$error_file")"
  description=ABSENT
fi
read -r stack_status stack_arch <<<"$description"
[[ $stack_status != ROLLBACK_COMPLETE ]] ||
  fail "the creation of $stack was rolled back. First run: aws cloudformation delete-stack --stack-name $stack"
if [[ ! $arch ]]; then
  [[ $stack_arch == arm64 ]] && arch=arm64 || arch=x86_64
fi
case $arch in
  x86_64) ;;
  arm64) zips=$zips/arm64 ;;
  *) fail "--arch is x86_64 or arm64, not $arch." ;;
esac
files=("$zips"/{intake,reconcile,sweep}.zip)
for file in "${files[@]}"; do
  [[ -f $file ]] || fail "$file does not exist. Run infra/package.sh first."
done

# CloudFormation detects new code only under a new key, and a rollback needs the old one.
prefix=$stack/$(cat "${files[@]}" | sha256sum | cut -c1-16)
for file in "${files[@]}"; do
  aws s3 cp --only-show-errors "$file" "s3://$bucket/$prefix/${file##*/}"
done

# deploy_stack PROTECT_TABLES
deploy_stack() {
  aws cloudformation deploy --stack-name "$stack" --template-file "$infra/template.yaml" \
    --s3-bucket "$bucket" --s3-prefix "$stack" --capabilities CAPABILITY_NAMED_IAM --no-fail-on-empty-changeset \
    --parameter-overrides "CodeBucket=$bucket" "CodePrefix=$prefix" "Architecture=$arch" "ProtectTables=$1" \
    ${parameters[@]+"${parameters[@]}"}
}

# A stack in REVIEW_IN_PROGRESS has a change set and no resources yet.
if [[ $stack_status == ABSENT || $stack_status == REVIEW_IN_PROGRESS ]]; then
  deploy_stack false
  deploy_stack true || fail "$stack was created, but its tables have no deletion protection. Run this command again."
else
  deploy_stack true
fi
