framework: [cloudformation, terraform]
skip-download: true
quiet: true
compact: true
skip-check:
  # Queue encryption: every queue sets SqsManagedSseEnabled, which this check does not recognise.
  - CKV_AWS_27
  # Reserved concurrency: it throttles, and throttles dead-letter healthy messages. The queue mappings limit concurrency.
  - CKV_AWS_115
  # A function's dead-letter queue: reconcile is only polled, so the work queue's redrive policy provides it.
  - CKV_AWS_116
  # Functions in a VPC: intake and sweep call only AWS's APIs. reconcile takes SubnetIds.
  - CKV_AWS_117
  # A customer key for tables: they use the AWS managed key. They outlive the stack, and a key of its own would not.
  - CKV_AWS_119
  # Stack events sent to SNS: Terraform waits for the stack and reports its failure itself.
  - CKV_AWS_124
  # A customer key for logs: they contain paths and hashes, never configuration values.
  - CKV_AWS_158
  # A customer key for variables: they contain the names and limits that the stack's outputs show anyway.
  - CKV_AWS_173
