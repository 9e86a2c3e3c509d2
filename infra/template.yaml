# The hub stack. The sandbox and the Terraform module read this same file, so it uses no transform
# and no short-form tags. It is too long to send inline: deploy it from S3.
AWSTemplateFormatVersion: "2010-09-09"
Description: addonkeeper keeps the default add-ons of EKS clusters in sync with a policy.

Metadata:
  cfn-lint:
    config:
      # It checks the empty default of SecurityGroupIds, which the rule below keeps out of VpcConfig.
      ignore_checks: [W1033]

Parameters:
  CodeBucket:
    Type: String
    MinLength: 3
    Description: An S3 bucket in this region that holds the function zips.
  CodePrefix:
    Type: String
    AllowedPattern: '.*[^/]'
    ConstraintDescription: must be a key prefix in CodeBucket, without a slash at the end
    Description: The key prefix of intake.zip, reconcile.zip and sweep.zip. New code needs a new prefix.
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: The architecture that the zips were built for.
  # The default protects the tables of a stack that is updated without this parameter.
  ProtectTables:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: >-
      Deletion protection for the tables. Create the stack with false, so that a rollback can delete them,
      then update it to true. deploy.sh and the Terraform module set it.
  # The two lists are passed to the functions as environment variables, and Lambda allows 4 KB for all of those.
  MemberAccounts:
    Type: String
    Default: ""
    AllowedPattern: '(\d{12}(,\d{12}){0,149})?'
    ConstraintDescription: must be up to 150 account ids, separated by commas without spaces
    Description: Other accounts that this stack manages, comma-separated.
  Regions:
    Type: String
    Default: ""
    MaxLength: 600
    AllowedPattern: '([a-z]+(-[a-z]+)+-\d+(,[a-z]+(-[a-z]+)+-\d+)*)?'
    ConstraintDescription: must be region names, separated by commas without spaces
    Description: Regions to sweep besides this one, in this account and in MemberAccounts.
  OrganizationId:
    Type: String
    Default: ""
    AllowedPattern: '(o-[a-z0-9]{10,32})?'
    ConstraintDescription: must be an organisation id, such as o-a1b2c3d4e5
    Description: Manage every account of this organisation that has the member stack.
  MemberRoleName:
    Type: String
    Default: addonkeeper-member
    AllowedPattern: '[\w+=.@-]{1,64}'
    ConstraintDescription: must be an IAM role name, without a path
    Description: The role that the hub assumes in each member account. The same in the hub and its members.
  ReadOnly:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: With true, nothing in this account's clusters can be changed.
  KubernetesAccess:
    Type: String
    Default: grant
    AllowedValues: [grant, provided, none]
    Description: >-
      grant lets the role create its own access entry (View, and Edit on kube-system during a write).
      provided means that you bind infra/rbac.yaml. none uses the EKS API alone.
  PassableRoles:
    Type: String
    Default: ""
    AllowedPattern: '(arn:[a-z-]+:iam::(\d{12}|\*):role/[\w+=.@/*-]+(,arn:[a-z-]+:iam::(\d{12}|\*):role/[\w+=.@/*-]+)*)?'
    ConstraintDescription: must be IAM role ARNs, separated by commas without spaces
    Description: ARNs of the IAM roles that add-ons in this account use, comma-separated. May contain wildcards.
  MaxChanging:
    Type: Number
    Default: 25
    MinValue: 1
    # Every slot is in one DynamoDB item, with the pauses, and an item is limited to 400 KB.
    MaxValue: 1000
    Description: The maximum number of clusters changing concurrently.
  MaxUnproven:
    Type: Number
    Default: 3
    MinValue: 1
    Description: The maximum number of clusters updating concurrently to a version not yet observed healthy.
  MaximumConcurrency:
    Type: Number
    Default: 3
    MinValue: 2
    MaxValue: 1000
    Description: The maximum number of concurrent reconciles. EKS throttles, so more is seldom faster.
  SweepSchedule:
    Type: String
    Default: rate(1 hour)
    AllowedPattern: '(rate|cron)\(.+\)'
    ConstraintDescription: must be a rate(...) or cron(...) expression
    Description: When to check for missed events, overdue runs and drift.
  SweepSilenceHours:
    Type: Number
    Default: 3
    MinValue: 1
    MaxValue: 168
    Description: Alarm after this many hours without a sweep. Keep it above the interval of SweepSchedule.
  LogRetentionDays:
    Type: Number
    Default: 90
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long the functions' logs are kept. Audit records do not expire.
  SubnetIds:
    Type: String
    Default: ""
    AllowedPattern: '(subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?'
    ConstraintDescription: must be subnet ids, separated by commas without spaces
    Description: Private subnets for the reconcile function, to reach private cluster endpoints.
  SecurityGroupIds:
    Type: String
    Default: ""
    AllowedPattern: '(sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?'
    ConstraintDescription: must be security group ids, separated by commas without spaces
    Description: The reconcile function's security groups in those subnets.

Rules:
  VpcSettingsComeTogether:
    Assertions:
      - AssertDescription: Set both SubnetIds and SecurityGroupIds, or neither.
        Assert:
          Fn::Or:
            - Fn::And:
                - Fn::Equals: [{Ref: SubnetIds}, ""]
                - Fn::Equals: [{Ref: SecurityGroupIds}, ""]
            - Fn::And:
                - Fn::Not: [{"Fn::Equals": [{Ref: SubnetIds}, ""]}]
                - Fn::Not: [{"Fn::Equals": [{Ref: SecurityGroupIds}, ""]}]

Conditions:
  Writes: {"Fn::Equals": [{Ref: ReadOnly}, "false"]}
  PassesRoles:
    Fn::And:
      - Condition: Writes
      - Fn::Not: [{"Fn::Equals": [{Ref: PassableRoles}, ""]}]
  GrantsAccess:
    Fn::And:
      - Condition: Writes
      - Fn::Equals: [{Ref: KubernetesAccess}, grant]
  HasMemberAccounts: {"Fn::Not": [{"Fn::Equals": [{Ref: MemberAccounts}, ""]}]}
  HasOrganization: {"Fn::Not": [{"Fn::Equals": [{Ref: OrganizationId}, ""]}]}
  ProtectsTables: {"Fn::Equals": [{Ref: ProtectTables}, "true"]}
  InVpc: {"Fn::Not": [{"Fn::Equals": [{Ref: SubnetIds}, ""]}]}

Resources:
  # ---- Tables. They outlive the stack, so their names are generated and never collide.
  # Only the rollback of their creation deletes them, and it fails on a table with deletion protection.
  # DependsOn: the Terraform module sets ProtectTables to true if a bus has the stack's name. If that
  # bus belongs to something else, the creation must fail before there is a table.

  PolicyTable:
    Type: AWS::DynamoDB::Table
    DependsOn: EventBus
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: {"Fn::If": [ProtectsTables, true, false]}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}
      AttributeDefinitions:
        - {AttributeName: id, AttributeType: S}
      KeySchema:
        - {AttributeName: id, KeyType: HASH}
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}

  StateTable:
    Type: AWS::DynamoDB::Table
    DependsOn: EventBus
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: {"Fn::If": [ProtectsTables, true, false]}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}
      AttributeDefinitions:
        - {AttributeName: scope, AttributeType: S}
        - {AttributeName: key, AttributeType: S}
      KeySchema:
        - {AttributeName: scope, KeyType: HASH}
        - {AttributeName: key, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: expiresAt, Enabled: true}

  AuditTable:
    Type: AWS::DynamoDB::Table
    DependsOn: EventBus
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: {"Fn::If": [ProtectsTables, true, false]}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}
      AttributeDefinitions:
        - {AttributeName: subject, AttributeType: S}
        - {AttributeName: key, AttributeType: S}
        - {AttributeName: year, AttributeType: S}
        - {AttributeName: run, AttributeType: S}
      KeySchema:
        - {AttributeName: subject, KeyType: HASH}
        - {AttributeName: key, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: by-time
          KeySchema:
            - {AttributeName: year, KeyType: HASH}
            - {AttributeName: key, KeyType: RANGE}
          Projection: {ProjectionType: ALL}
        - IndexName: by-run
          KeySchema:
            - {AttributeName: run, KeyType: HASH}
            - {AttributeName: key, KeyType: RANGE}
          Projection: {ProjectionType: ALL}

  # ---- Queues. Function timeout (120 s) < lease (150 s) < visibility (180 s): a message that
  # is redelivered finds the lease of its crashed worker expired.

  WorkQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 180
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [WorkDeadLetters, Arn]}
        maxReceiveCount: 10

  WorkDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  SweepQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 180
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [SweepDeadLetters, Arn]}
        maxReceiveCount: 10

  SweepDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # Events that a rule could not deliver or that intake failed on. Each body is the event itself.
  IntakeDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  IntakeDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [{Ref: IntakeDeadLetters}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: ParkUndeliveredEvents
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [IntakeDeadLetters, Arn]}
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - {"Fn::GetAtt": [CloudTrailRule, Arn]}
                  - {"Fn::GetAtt": [EksRule, Arn]}
                  - {"Fn::GetAtt": [MemberCloudTrailRule, Arn]}
                  - {"Fn::GetAtt": [MemberEksRule, Arn]}
                  - {"Fn::GetAtt": [HeartbeatRule, Arn]}

  # Scheduled sweeps, alerts, and pointers to batches of the policy stream.
  OtherDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  OtherDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [{Ref: OtherDeadLetters}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: ParkUndeliveredEvents
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [OtherDeadLetters, Arn]}
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - {"Fn::GetAtt": [SweepRule, Arn]}
                  - {"Fn::GetAtt": [AlertRule, Arn]}

  # ---- Incoming events

  EventBus:
    Type: AWS::Events::EventBus
    Properties:
      # The member template derives the bus's ARN, and those of the roles, from the stack's name.
      Name: {Ref: "AWS::StackName"}
      Policy:
        Version: "2012-10-17"
        Statement:
          # Outcomes and alerts come from the three functions, and from no other principal in the account.
          - Sid: RefuseForgedOutcomes
            Effect: Deny
            Principal: "*"
            Action: events:PutEvents
            Resource: {"Fn::Sub": "arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}"}
            Condition:
              ForAnyValue:StringEquals:
                events:source: [addonkeeper]
              ArnNotEquals:
                aws:PrincipalArn:
                  - {"Fn::Sub": "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${AWS::StackName}-${AWS::Region}-intake"}
                  - {"Fn::Sub": "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${AWS::StackName}-${AWS::Region}-reconcile"}
                  - {"Fn::Sub": "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${AWS::StackName}-${AWS::Region}-sweep"}
          # Members send only what the member template forwards.
          - Fn::If:
              - HasMemberAccounts
              - Sid: AcceptListedMembers
                Effect: Allow
                Principal: {AWS: {"Fn::Split": [",", {Ref: MemberAccounts}]}}
                Action: events:PutEvents
                Resource: {"Fn::Sub": "arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}"}
                Condition:
                  ForAllValues:StringEquals:
                    events:source: [aws.eks, aws.events]
                  ForAllValues:StringLike:
                    events:detail-type:
                      - AWS API Call via CloudTrail
                      - EKS Cluster *
                      - EKS Managed Update *
                      - EKS Addon *
                      - Scheduled Event
                  "Null":
                    events:source: "false"
                    events:detail-type: "false"
              - Ref: AWS::NoValue
          - Fn::If:
              - HasOrganization
              - Sid: AcceptOrganization
                Effect: Allow
                Principal: "*"
                Action: events:PutEvents
                Resource: {"Fn::Sub": "arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}"}
                Condition:
                  StringEquals:
                    aws:PrincipalOrgID: {Ref: OrganizationId}
                  ForAllValues:StringEquals:
                    events:source: [aws.eks, aws.events]
                  ForAllValues:StringLike:
                    events:detail-type:
                      - AWS API Call via CloudTrail
                      - EKS Cluster *
                      - EKS Managed Update *
                      - EKS Addon *
                      - Scheduled Event
                  "Null":
                    events:source: "false"
                    events:detail-type: "false"
              - Ref: AWS::NoValue

  # The default bus may receive other accounts' events, which have not passed the policy above.
  CloudTrailRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Accepted calls that create, upgrade or delete a cluster in this account and region.
      EventPattern:
        source: [aws.eks]
        account: [{Ref: "AWS::AccountId"}]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventSource: [eks.amazonaws.com]
          eventName: [CreateCluster, UpdateClusterVersion, DeleteCluster]
          errorCode: [{exists: false}]
      Targets:
        - Id: intake
          Arn: {"Fn::GetAtt": [IntakeFunction, Arn]}
          DeadLetterConfig: {Arn: {"Fn::GetAtt": [IntakeDeadLetters, Arn]}}

  CloudTrailPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: {Ref: IntakeFunction}
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: {"Fn::GetAtt": [CloudTrailRule, Arn]}

  EksRule:
    Type: AWS::Events::Rule
    Properties:
      Description: EKS's cluster, managed-update and add-on events in this account and region.
      EventPattern:
        source: [aws.eks]
        account: [{Ref: "AWS::AccountId"}]
        detail-type: [{prefix: "EKS Cluster "}, {prefix: "EKS Managed Update "}, {prefix: "EKS Addon "}]
      Targets:
        - Id: intake
          Arn: {"Fn::GetAtt": [IntakeFunction, Arn]}
          DeadLetterConfig: {Arn: {"Fn::GetAtt": [IntakeDeadLetters, Arn]}}

  EksPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: {Ref: IntakeFunction}
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: {"Fn::GetAtt": [EksRule, Arn]}

  MemberCloudTrailRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Accepted calls that create, upgrade or delete a cluster, forwarded by a member.
      EventBusName: {Ref: EventBus}
      EventPattern:
        source: [aws.eks]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventSource: [eks.amazonaws.com]
          eventName: [CreateCluster, UpdateClusterVersion, DeleteCluster]
          errorCode: [{exists: false}]
      Targets:
        - Id: intake
          Arn: {"Fn::GetAtt": [IntakeFunction, Arn]}
          DeadLetterConfig: {Arn: {"Fn::GetAtt": [IntakeDeadLetters, Arn]}}

  MemberCloudTrailPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: {Ref: IntakeFunction}
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: {"Fn::GetAtt": [MemberCloudTrailRule, Arn]}

  MemberEksRule:
    Type: AWS::Events::Rule
    Properties:
      Description: EKS's cluster, managed-update and add-on events, forwarded by a member.
      EventBusName: {Ref: EventBus}
      EventPattern:
        source: [aws.eks]
        detail-type: [{prefix: "EKS Cluster "}, {prefix: "EKS Managed Update "}, {prefix: "EKS Addon "}]
      Targets:
        - Id: intake
          Arn: {"Fn::GetAtt": [IntakeFunction, Arn]}
          DeadLetterConfig: {Arn: {"Fn::GetAtt": [IntakeDeadLetters, Arn]}}

  MemberEksPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: {Ref: IntakeFunction}
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: {"Fn::GetAtt": [MemberEksRule, Arn]}

  HeartbeatRule:
    Type: AWS::Events::Rule
    Properties:
      Description: A member's heartbeat, which registers its account and region.
      EventBusName: {Ref: EventBus}
      EventPattern:
        source: [aws.events]
        detail-type: [Scheduled Event]
      Targets:
        - Id: intake
          Arn: {"Fn::GetAtt": [IntakeFunction, Arn]}
          DeadLetterConfig: {Arn: {"Fn::GetAtt": [IntakeDeadLetters, Arn]}}

  HeartbeatPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: {Ref: IntakeFunction}
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: {"Fn::GetAtt": [HeartbeatRule, Arn]}

  # A rate schedule first fires when it is created, so its permission must exist already.
  SweepRule:
    Type: AWS::Events::Rule
    DependsOn: SweepPermission
    Properties:
      Name: {"Fn::Sub": "${AWS::StackName}-sweep"}
      Description: Starts a sweep of the fleet.
      ScheduleExpression: {Ref: SweepSchedule}
      Targets:
        - Id: sweep
          Arn: {"Fn::GetAtt": [SweepFunction, Arn]}
          DeadLetterConfig: {Arn: {"Fn::GetAtt": [OtherDeadLetters, Arn]}}

  SweepPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: {Ref: SweepFunction}
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
      SourceArn: {"Fn::Sub": "arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${AWS::StackName}-sweep"}

  # ---- intake

  IntakeLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {"Fn::Sub": "/aws/lambda/${AWS::StackName}-intake"}
      RetentionInDays: {Ref: LogRetentionDays}

  IntakeFunction:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: {"Fn::Sub": "${AWS::StackName}-intake"}
      Description: Turns events and policy edits into queued work.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [{Ref: Architecture}]
      Code:
        S3Bucket: {Ref: CodeBucket}
        S3Key: {"Fn::Sub": "${CodePrefix}/intake.zip"}
      Role: {"Fn::GetAtt": [IntakeRole, Arn]}
      MemorySize: 128
      Timeout: 60
      DeadLetterConfig: {TargetArn: {"Fn::GetAtt": [IntakeDeadLetters, Arn]}}
      Environment:
        Variables:
          ADDONKEEPER_STACK_NAME: {Ref: "AWS::StackName"}
          ADDONKEEPER_POLICY_TABLE: {Ref: PolicyTable}
          ADDONKEEPER_STATE_TABLE: {Ref: StateTable}
          ADDONKEEPER_AUDIT_TABLE: {Ref: AuditTable}
          ADDONKEEPER_WORK_QUEUE_URL: {Ref: WorkQueue}
          ADDONKEEPER_SWEEP_QUEUE_URL: {Ref: SweepQueue}
          ADDONKEEPER_EVENT_BUS_NAME: {Ref: EventBus}
          ADDONKEEPER_RECONCILE_ROLE_ARN: {"Fn::GetAtt": [ReconcileRole, Arn]}
          ADDONKEEPER_MEMBER_ACCOUNTS: {Ref: MemberAccounts}
          ADDONKEEPER_ORGANIZATION_ID: {Ref: OrganizationId}
          ADDONKEEPER_REGIONS: {Ref: Regions}
          ADDONKEEPER_MEMBER_ROLE_NAME: {Ref: MemberRoleName}
          ADDONKEEPER_KUBERNETES_ACCESS: {Ref: KubernetesAccess}
          ADDONKEEPER_READ_ONLY: {Ref: ReadOnly}
          ADDONKEEPER_MAX_CHANGING: {Ref: MaxChanging}
          ADDONKEEPER_MAX_UNPROVEN: {Ref: MaxUnproven}

  PolicyStreamMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: {Ref: IntakeFunction}
      EventSourceArn: {"Fn::GetAtt": [PolicyTable, StreamArn]}
      # LATEST can miss edits made while the mapping starts.
      StartingPosition: TRIM_HORIZON
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # An edit that exhausts its retries is never audited, so the retries must span an outage.
      # Unbounded retries would let one record block later edits for a day.
      MaximumRetryAttempts: 100
      BisectBatchOnFunctionError: true
      DestinationConfig:
        OnFailure: {Destination: {"Fn::GetAtt": [OtherDeadLetters, Arn]}}

  IntakeRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: {"Fn::Sub": "${AWS::StackName}-${AWS::Region}-intake"}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TrustLambda
            Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: intake
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # Logs, and the metrics embedded in them.
              - Sid: WriteLogs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: {"Fn::GetAtt": [IntakeLogs, Arn]}
              # An event becomes a reconcile request for a cluster, or a sweep of an account or the fleet.
              - Sid: QueueWork
                Effect: Allow
                Action: sqs:SendMessage
                Resource: [{"Fn::GetAtt": [WorkQueue, Arn]}, {"Fn::GetAtt": [SweepQueue, Arn]}]
              # Lambda reads the policy table's stream with this role.
              - Sid: ReadPolicyStream
                Effect: Allow
                Action: [dynamodb:DescribeStream, dynamodb:GetRecords, dynamodb:GetShardIterator]
                Resource: {"Fn::GetAtt": [PolicyTable, StreamArn]}
              # Lambda also requires this action, which takes no resource.
              - Sid: ListStreams
                Effect: Allow
                Action: dynamodb:ListStreams
                Resource: "*"
              # A heartbeat registers its account and region. Cluster state is not accessible.
              # Only Scan lacks LeadingKeys, so ForAllValues needs no Null check in these roles.
              - Sid: RegisterScopes
                Effect: Allow
                Action: dynamodb:PutItem
                Resource: {"Fn::GetAtt": [StateTable, Arn]}
                Condition:
                  ForAllValues:StringEquals:
                    dynamodb:LeadingKeys: [scopes]
              # The key of the hashes in a policy edit's record. The first function to need it creates it.
              - Sid: KeepHashKey
                Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: {"Fn::GetAtt": [StateTable, Arn]}
                Condition:
                  ForAllValues:StringEquals:
                    dynamodb:LeadingKeys: [secrets]
              # Writes the audit record of a policy edit.
              - Sid: AppendAudit
                Effect: Allow
                Action: dynamodb:PutItem
                Resource: {"Fn::GetAtt": [AuditTable, Arn]}
              # An edited policy is validated together with the broader levels.
              - Sid: ReadWiderPolicies
                Effect: Allow
                Action: dynamodb:BatchGetItem
                Resource: {"Fn::GetAtt": [PolicyTable, Arn]}
              # Publishes the Policy Invalid event.
              - Sid: PublishEvents
                Effect: Allow
                Action: events:PutEvents
                Resource: {"Fn::GetAtt": [EventBus, Arn]}
              # Lambda uses this role to dead-letter an event or a stream batch that keeps failing.
              - Sid: ParkFailures
                Effect: Allow
                Action: sqs:SendMessage
                Resource: [{"Fn::GetAtt": [IntakeDeadLetters, Arn]}, {"Fn::GetAtt": [OtherDeadLetters, Arn]}]

  # ---- reconcile

  ReconcileLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {"Fn::Sub": "/aws/lambda/${AWS::StackName}-reconcile"}
      RetentionInDays: {Ref: LogRetentionDays}

  ReconcileFunction:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: {"Fn::Sub": "${AWS::StackName}-reconcile"}
      Description: Reconciles one cluster once.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [{Ref: Architecture}]
      Code:
        S3Bucket: {Ref: CodeBucket}
        S3Key: {"Fn::Sub": "${CodePrefix}/reconcile.zip"}
      Role: {"Fn::GetAtt": [ReconcileRole, Arn]}
      MemorySize: 128
      Timeout: 120
      # A run is a chain of messages to itself, which Lambda would otherwise stop at 16 invocations.
      RecursiveLoop: Allow
      VpcConfig:
        Fn::If:
          - InVpc
          - SubnetIds: {"Fn::Split": [",", {Ref: SubnetIds}]}
            SecurityGroupIds: {"Fn::Split": [",", {Ref: SecurityGroupIds}]}
          - Ref: AWS::NoValue
      Environment:
        Variables:
          ADDONKEEPER_STACK_NAME: {Ref: "AWS::StackName"}
          ADDONKEEPER_POLICY_TABLE: {Ref: PolicyTable}
          ADDONKEEPER_STATE_TABLE: {Ref: StateTable}
          ADDONKEEPER_AUDIT_TABLE: {Ref: AuditTable}
          ADDONKEEPER_WORK_QUEUE_URL: {Ref: WorkQueue}
          ADDONKEEPER_SWEEP_QUEUE_URL: {Ref: SweepQueue}
          ADDONKEEPER_EVENT_BUS_NAME: {Ref: EventBus}
          ADDONKEEPER_RECONCILE_ROLE_ARN: {"Fn::GetAtt": [ReconcileRole, Arn]}
          ADDONKEEPER_MEMBER_ACCOUNTS: {Ref: MemberAccounts}
          ADDONKEEPER_ORGANIZATION_ID: {Ref: OrganizationId}
          ADDONKEEPER_REGIONS: {Ref: Regions}
          ADDONKEEPER_MEMBER_ROLE_NAME: {Ref: MemberRoleName}
          ADDONKEEPER_KUBERNETES_ACCESS: {Ref: KubernetesAccess}
          ADDONKEEPER_READ_ONLY: {Ref: ReadOnly}
          ADDONKEEPER_MAX_CHANGING: {Ref: MaxChanging}
          ADDONKEEPER_MAX_UNPROVEN: {Ref: MaxUnproven}

  WorkQueueMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: {Ref: ReconcileFunction}
      EventSourceArn: {"Fn::GetAtt": [WorkQueue, Arn]}
      BatchSize: 1
      FunctionResponseTypes: [ReportBatchItemFailures]
      # Reserved concurrency would throttle instead, and each throttle uses up one of a message's receives.
      ScalingConfig: {MaximumConcurrency: {Ref: MaximumConcurrency}}

  ReconcileRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: {"Fn::Sub": "${AWS::StackName}-${AWS::Region}-reconcile"}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TrustLambda
            Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: reconcile
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # Logs, and the metrics embedded in them.
              - Sid: WriteLogs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: {"Fn::GetAtt": [ReconcileLogs, Arn]}
              # Lambda polls the queue with this role.
              - Sid: ConsumeWorkQueue
                Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: {"Fn::GetAtt": [WorkQueue, Arn]}
              # A reconcile never sleeps: it requeues with a delay.
              - Sid: LookAgain
                Effect: Allow
                Action: sqs:SendMessage
                Resource: {"Fn::GetAtt": [WorkQueue, Arn]}
              # A write's transaction also checks that its policy is unchanged.
              - Sid: ReadPolicies
                Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:ConditionCheckItem]
                Resource: {"Fn::GetAtt": [PolicyTable, Arn]}
              # Leases, runs and intents. An admission queue entry is deleted in one transaction with other
              # items, and AWS does not document whose keys LeadingKeys holds then, so the delete has no condition.
              - Sid: KeepState
                Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:ConditionCheckItem]
                Resource: {"Fn::GetAtt": [StateTable, Arn]}
              # The admission queue: clusters that wait for a slot.
              - Sid: ReadWaitingLine
                Effect: Allow
                Action: dynamodb:Query
                Resource: {"Fn::GetAtt": [StateTable, Arn]}
                Condition:
                  ForAllValues:StringEquals:
                    dynamodb:LeadingKeys: [waiting]
              # The table's creation time distinguishes clusters that predate the stack from new ones.
              - Sid: ReadInstallTime
                Effect: Allow
                Action: dynamodb:DescribeTable
                Resource: {"Fn::GetAtt": [StateTable, Arn]}
              # The intent is recorded before each write, and the outcome after it.
              - Sid: AppendAudit
                Effect: Allow
                Action: dynamodb:PutItem
                Resource: {"Fn::GetAtt": [AuditTable, Arn]}
              # Publishes outcomes.
              - Sid: PublishEvents
                Effect: Allow
                Action: events:PutEvents
                Resource: {"Fn::GetAtt": [EventBus, Arn]}
              # Accesses the clusters of a listed member account.
              - Fn::If:
                  - HasMemberAccounts
                  - Sid: AssumeListedMemberRoles
                    Effect: Allow
                    Action: sts:AssumeRole
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:iam::*:role/${MemberRoleName}"}
                    Condition:
                      StringEquals:
                        aws:ResourceAccount: {"Fn::Split": [",", {Ref: MemberAccounts}]}
                  - Ref: AWS::NoValue
              # The same, for the accounts of the organisation.
              - Fn::If:
                  - HasOrganization
                  - Sid: AssumeOrganizationMemberRoles
                    Effect: Allow
                    Action: sts:AssumeRole
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:iam::*:role/${MemberRoleName}"}
                    Condition:
                      StringEquals:
                        aws:ResourceOrgID: {Ref: OrganizationId}
                  - Ref: AWS::NoValue
        - PolicyName: observe-clusters
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # Whether a run is pending, and what is installed. An add-on's updates belong to the add-on.
              - Sid: ReadClustersAndAddons
                Effect: Allow
                Action: [eks:DescribeCluster, eks:DescribeAddon, eks:ListUpdates, eks:DescribeUpdate]
                Resource:
                  - {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:cluster/*"}
                  - {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:addon/*"}
              # Versions and configuration schemas. These actions take no resource.
              - Sid: ReadCatalogue
                Effect: Allow
                Action: [eks:DescribeAddonVersions, eks:DescribeAddonConfiguration]
                Resource: "*"
              # Version skew, and evidence that a cluster has no compute before a removal.
              - Sid: ReadCompute
                Effect: Allow
                Action: [eks:ListNodegroups, eks:DescribeNodegroup, eks:ListFargateProfiles]
                Resource:
                  - {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:cluster/*"}
                  - {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:nodegroup/*"}
              # Self-managed nodes appear only as tagged instances. The action takes no resource.
              - Sid: FindSelfManagedNodes
                Effect: Allow
                Action: ec2:DescribeInstances
                Resource: "*"
              # An image tag is confirmed before a workload is patched. EKS's registries are in other accounts.
              - Sid: ConfirmImageTags
                Effect: Allow
                Action: ecr:BatchGetImage
                Resource: {"Fn::Sub": "arn:${AWS::Partition}:ecr:*:*:repository/*"}
              # `addonkeeper doctor` reports what this role can do, not what its caller can.
              - Sid: CheckOwnPermissions
                Effect: Allow
                Action: iam:SimulatePrincipalPolicy
                Resource: {"Fn::Sub": "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${AWS::StackName}-${AWS::Region}-reconcile"}
        - Fn::If:
            - Writes
            - PolicyName: change-addons
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  # No condition key names the add-on, so the policy table decides which ones change.
                  # An add-on's Pod Identity associations are resources of the same calls.
                  - Sid: ChangeAddons
                    Effect: Allow
                    Action: [eks:CreateAddon, eks:UpdateAddon, eks:DeleteAddon]
                    Resource:
                      - {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:cluster/*"}
                      - {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:addon/*"}
                      - {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:podidentityassociation/*"}
                  # DeleteAddon deletes the add-on's associations, and requires this of its caller.
                  # Neither an association's ARN nor a condition key names the add-on that owns it.
                  - Sid: DeleteAddonPodIdentities
                    Effect: Allow
                    Action: eks:DeletePodIdentityAssociation
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:podidentityassociation/*"}
            - Ref: AWS::NoValue
        - Fn::If:
            - PassesRoles
            - PolicyName: pass-addon-roles
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  # UpdateAddon drops an add-on's IAM role unless the role is sent again.
                  # CloudFormation's AWS::EKS::Addon handlers list GetRole beside PassRole, for create and update.
                  # One statement holds both, because a second copy of the list would count against the role's size.
                  - Sid: PassAddonRoles
                    Effect: Allow
                    Action: [iam:PassRole, iam:GetRole]
                    Resource: {"Fn::Split": [",", {Ref: PassableRoles}]}
            - Ref: AWS::NoValue
        - Fn::If:
            - GrantsAccess
            - PolicyName: grant-own-kubernetes-access
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  # An entry for this role alone. A group or a user name would grant additional RBAC permissions.
                  - Sid: CreateOwnAccessEntry
                    Effect: Allow
                    Action: eks:CreateAccessEntry
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:cluster/*"}
                    Condition:
                      ArnEquals:
                        eks:principalArn: {"Fn::Sub": "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${AWS::StackName}-${AWS::Region}-reconcile"}
                      StringEquals:
                        eks:accessEntryType: STANDARD
                      # AWS does not document whether EKS omits these keys or sends them empty when unset.
                      StringEqualsIfExists:
                        eks:username: ""
                      ForAllValues:StringEquals:
                        eks:kubernetesGroups: [""]
                  # CNIs and pods can be in any namespace. The entry's ARN pins the principal.
                  - Sid: ViewCluster
                    Effect: Allow
                    Action: eks:AssociateAccessPolicy
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:access-entry/*/role/${AWS::AccountId}/${AWS::StackName}-${AWS::Region}-reconcile/*"}
                    Condition:
                      StringEquals:
                        eks:policyArn: {"Fn::Sub": "arn:${AWS::Partition}:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"}
                        eks:accessScope: cluster
                  # Patching and removing self-managed add-ons. ForAllValues alone is true for an absent key.
                  - Sid: EditKubeSystem
                    Effect: Allow
                    Action: eks:AssociateAccessPolicy
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:access-entry/*/role/${AWS::AccountId}/${AWS::StackName}-${AWS::Region}-reconcile/*"}
                    Condition:
                      StringEquals:
                        eks:policyArn: {"Fn::Sub": "arn:${AWS::Partition}:eks::aws:cluster-access-policy/AmazonEKSEditPolicy"}
                        eks:accessScope: namespace
                      ForAllValues:StringEquals:
                        eks:namespaces: [kube-system]
                      "Null":
                        eks:namespaces: "false"
                  # Edit is revoked once the write is done.
                  - Sid: GiveAccessBack
                    Effect: Allow
                    Action: eks:DisassociateAccessPolicy
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:access-entry/*/role/${AWS::AccountId}/${AWS::StackName}-${AWS::Region}-reconcile/*"}
                    Condition:
                      StringEquals:
                        eks:policyArn: {"Fn::Sub": "arn:${AWS::Partition}:eks::aws:cluster-access-policy/AmazonEKSEditPolicy"}
            - Ref: AWS::NoValue
        - Fn::If:
            - InVpc
            - PolicyName: attach-to-vpc
              PolicyDocument:
                Version: "2012-10-17"
                Statement:
                  # Lambda manages the function's network interfaces with this role, and requires "*".
                  - Sid: ManageNetworkInterfaces
                    Effect: Allow
                    Action:
                      - ec2:CreateNetworkInterface
                      - ec2:DescribeNetworkInterfaces
                      - ec2:DescribeSubnets
                      - ec2:DeleteNetworkInterface
                      - ec2:AssignPrivateIpAddresses
                      - ec2:UnassignPrivateIpAddresses
                    Resource: "*"
                  # Only calls made by the function's own code include this key.
                  - Sid: KeepCodeFromNetworkInterfaces
                    Effect: Deny
                    Action:
                      - ec2:CreateNetworkInterface
                      - ec2:DescribeNetworkInterfaces
                      - ec2:DescribeSubnets
                      - ec2:DeleteNetworkInterface
                      - ec2:AssignPrivateIpAddresses
                      - ec2:UnassignPrivateIpAddresses
                    Resource: "*"
                    Condition:
                      "Null":
                        lambda:SourceFunctionArn: "false"
            - Ref: AWS::NoValue

  # ---- sweep

  SweepLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {"Fn::Sub": "/aws/lambda/${AWS::StackName}-sweep"}
      RetentionInDays: {Ref: LogRetentionDays}

  SweepFunction:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: {"Fn::Sub": "${AWS::StackName}-sweep"}
      Description: Lists clusters and queues a reconcile request for each.
      Runtime: provided.al2023
      Handler: bootstrap
      Architectures: [{Ref: Architecture}]
      Code:
        S3Bucket: {Ref: CodeBucket}
        S3Key: {"Fn::Sub": "${CodePrefix}/sweep.zip"}
      Role: {"Fn::GetAtt": [SweepRole, Arn]}
      MemorySize: 128
      Timeout: 120
      # It queues its own next page, and Lambda would otherwise stop the chain at 16 invocations.
      RecursiveLoop: Allow
      DeadLetterConfig: {TargetArn: {"Fn::GetAtt": [OtherDeadLetters, Arn]}}
      Environment:
        Variables:
          ADDONKEEPER_STACK_NAME: {Ref: "AWS::StackName"}
          ADDONKEEPER_POLICY_TABLE: {Ref: PolicyTable}
          ADDONKEEPER_STATE_TABLE: {Ref: StateTable}
          ADDONKEEPER_AUDIT_TABLE: {Ref: AuditTable}
          ADDONKEEPER_WORK_QUEUE_URL: {Ref: WorkQueue}
          ADDONKEEPER_SWEEP_QUEUE_URL: {Ref: SweepQueue}
          ADDONKEEPER_EVENT_BUS_NAME: {Ref: EventBus}
          ADDONKEEPER_RECONCILE_ROLE_ARN: {"Fn::GetAtt": [ReconcileRole, Arn]}
          ADDONKEEPER_MEMBER_ACCOUNTS: {Ref: MemberAccounts}
          ADDONKEEPER_ORGANIZATION_ID: {Ref: OrganizationId}
          ADDONKEEPER_REGIONS: {Ref: Regions}
          ADDONKEEPER_MEMBER_ROLE_NAME: {Ref: MemberRoleName}
          ADDONKEEPER_KUBERNETES_ACCESS: {Ref: KubernetesAccess}
          ADDONKEEPER_READ_ONLY: {Ref: ReadOnly}
          ADDONKEEPER_MAX_CHANGING: {Ref: MaxChanging}
          ADDONKEEPER_MAX_UNPROVEN: {Ref: MaxUnproven}

  SweepQueueMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: {Ref: SweepFunction}
      EventSourceArn: {"Fn::GetAtt": [SweepQueue, Arn]}
      BatchSize: 1
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 2}

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: {"Fn::Sub": "${AWS::StackName}-${AWS::Region}-sweep"}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TrustLambda
            Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: sweep
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # Logs, and the metrics embedded in them.
              - Sid: WriteLogs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: {"Fn::GetAtt": [SweepLogs, Arn]}
              # Lambda polls the queue with this role.
              - Sid: ConsumeSweepQueue
                Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: {"Fn::GetAtt": [SweepQueue, Arn]}
              # Reconcile requests for clusters, and the sweep's own next pages.
              - Sid: QueueWork
                Effect: Allow
                Action: sqs:SendMessage
                Resource: [{"Fn::GetAtt": [WorkQueue, Arn]}, {"Fn::GetAtt": [SweepQueue, Arn]}]
              # Lists this account's clusters. The action takes no resource.
              - Sid: ListClusters
                Effect: Allow
                Action: eks:ListClusters
                Resource: "*"
              # The accounts and regions to sweep, and the progress of a rollout.
              - Sid: ReadFleetState
                Effect: Allow
                Action: [dynamodb:Query, dynamodb:GetItem]
                Resource: {"Fn::GetAtt": [StateTable, Arn]}
              # Writes the state of those accounts, regions and rollouts. Cluster state is not accessible.
              - Sid: WriteFleetState
                Effect: Allow
                Action: dynamodb:PutItem
                Resource: {"Fn::GetAtt": [StateTable, Arn]}
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: [scopes, fleet, rollout/*]
              # Writes the audit record for the end of a rollout.
              - Sid: AppendAudit
                Effect: Allow
                Action: dynamodb:PutItem
                Resource: {"Fn::GetAtt": [AuditTable, Arn]}
              # Publishes Fleet Notice events.
              - Sid: PublishEvents
                Effect: Allow
                Action: events:PutEvents
                Resource: {"Fn::GetAtt": [EventBus, Arn]}
              # Lambda uses this role to dead-letter a scheduled sweep that keeps failing.
              - Sid: ParkFailures
                Effect: Allow
                Action: sqs:SendMessage
                Resource: {"Fn::GetAtt": [OtherDeadLetters, Arn]}
              # Lists the clusters of a listed member account.
              - Fn::If:
                  - HasMemberAccounts
                  - Sid: AssumeListedMemberRoles
                    Effect: Allow
                    Action: sts:AssumeRole
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:iam::*:role/${MemberRoleName}"}
                    Condition:
                      StringEquals:
                        aws:ResourceAccount: {"Fn::Split": [",", {Ref: MemberAccounts}]}
                  - Ref: AWS::NoValue
              # The same, for the accounts of the organisation.
              - Fn::If:
                  - HasOrganization
                  - Sid: AssumeOrganizationMemberRoles
                    Effect: Allow
                    Action: sts:AssumeRole
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:iam::*:role/${MemberRoleName}"}
                    Condition:
                      StringEquals:
                        aws:ResourceOrgID: {Ref: OrganizationId}
                  - Ref: AWS::NoValue

  # ---- Alerts

  # EventBridge and CloudWatch cannot publish to a topic that uses the AWS managed key.
  AlertKey:
    Type: AWS::KMS::Key
    Properties:
      Description: {"Fn::Sub": "Encrypts the alerts of ${AWS::StackName}."}
      EnableKeyRotation: true
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - Sid: LetIamManageTheKey
            Effect: Allow
            Principal: {AWS: {"Fn::Sub": "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}}
            Action: kms:*
            Resource: "*"
          # SNS does not support source conditions here for EventBridge: alerts would be lost.
          - Sid: EncryptAlerts
            Effect: Allow
            Principal: {Service: [events.amazonaws.com, cloudwatch.amazonaws.com]}
            Action: [kms:Decrypt, "kms:GenerateDataKey*"]
            Resource: "*"

  AlertTopic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: addonkeeper
      KmsMasterKeyId: {"Fn::GetAtt": [AlertKey, Arn]}

  AlertTopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [{Ref: AlertTopic}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # EventBridge supports no condition in a topic policy. Another account's rule needs a
          # role to reach a topic, and no role is allowed here.
          - Sid: AcceptAlerts
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sns:Publish
            Resource: {Ref: AlertTopic}
          - Sid: AcceptAlarms
            Effect: Allow
            Principal: {Service: cloudwatch.amazonaws.com}
            Action: sns:Publish
            Resource: {Ref: AlertTopic}
            Condition:
              ArnLike:
                aws:SourceArn: {"Fn::Sub": "arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:${AWS::StackName}-*"}

  AlertRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Sends the alert text of this stack's events to the topic.
      EventBusName: {Ref: EventBus}
      EventPattern:
        source: [addonkeeper]
        account: [{Ref: "AWS::AccountId"}]
        detail-type: [Run Outcome, Policy Invalid, Fleet Notice]
        detail:
          # Any text. `exists` would also match null.
          alert: [{prefix: ""}]
      Targets:
        - Id: topic
          Arn: {Ref: AlertTopic}
          # An input transformer does not escape what it inserts, so a quote would lose the alert.
          InputPath: $.detail.alert
          DeadLetterConfig: {Arn: {"Fn::GetAtt": [OtherDeadLetters, Arn]}}

  WorkDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {"Fn::Sub": "${AWS::StackName}-work-dead-letters"}
      AlarmDescription: A reconcile request failed 10 times. Fix the cause, then run infra/redrive.sh.
      AlarmActions: [{Ref: AlertTopic}]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [WorkDeadLetters, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  SweepDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {"Fn::Sub": "${AWS::StackName}-sweep-dead-letters"}
      AlarmDescription: A page of a sweep or a rollout failed 10 times. Fix the cause, then run infra/redrive.sh.
      AlarmActions: [{Ref: AlertTopic}]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [SweepDeadLetters, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  IntakeDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {"Fn::Sub": "${AWS::StackName}-intake-dead-letters"}
      AlarmDescription: An event was not delivered to intake, or intake failed on it. Fix the cause, then run infra/redrive.sh.
      AlarmActions: [{Ref: AlertTopic}]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [IntakeDeadLetters, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  OtherDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {"Fn::Sub": "${AWS::StackName}-other-dead-letters"}
      AlarmDescription: A scheduled sweep, an alert or a policy edit was not delivered. Read the message in the queue.
      AlarmActions: [{Ref: AlertTopic}]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [OtherDeadLetters, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  IntakeErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {"Fn::Sub": "${AWS::StackName}-intake-errors"}
      AlarmDescription: The intake function failed, crashed or timed out. Its log group has the cause.
      AlarmActions: [{Ref: AlertTopic}]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: IntakeFunction}}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  ReconcileErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {"Fn::Sub": "${AWS::StackName}-reconcile-errors"}
      AlarmDescription: The reconcile function failed, crashed or timed out. Its log group has the cause.
      AlarmActions: [{Ref: AlertTopic}]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: ReconcileFunction}}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  SweepErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {"Fn::Sub": "${AWS::StackName}-sweep-errors"}
      AlarmDescription: The sweep function failed, crashed or timed out. Its log group has the cause.
      AlarmActions: [{Ref: AlertTopic}]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: SweepFunction}}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  SilentSweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {"Fn::Sub": "${AWS::StackName}-silent-sweep"}
      AlarmDescription: No sweep has started, so missed events are not detected. Check the schedule and the sweep's log group.
      AlarmActions: [{Ref: AlertTopic}]
      Namespace: addonkeeper
      MetricName: Sweeps
      Dimensions: [{Name: Stack, Value: {Ref: "AWS::StackName"}}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: {Ref: SweepSilenceHours}
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching

  UnreachableScopesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {"Fn::Sub": "${AWS::StackName}-unreachable-scopes"}
      AlarmDescription: The sweep cannot list the clusters of an account or region, so none of them is checked. Run addonkeeper doctor.
      AlarmActions: [{Ref: AlertTopic}]
      Namespace: addonkeeper
      MetricName: UnreachableScopes
      Dimensions: [{Name: Stack, Value: {Ref: "AWS::StackName"}}]
      Statistic: Sum
      Period: 3600
      # Longer than the interval between sweeps, so that a persistent fault is one alarm and not one for each sweep.
      EvaluationPeriods: {Ref: SweepSilenceHours}
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      # Dashboards are global, so the name includes the region.
      DashboardName: {"Fn::Sub": "${AWS::StackName}-${AWS::Region}"}
      DashboardBody:
        Fn::Sub: |
          {"start": "-P1D", "widgets": [
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Runs", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["addonkeeper", "RunsSucceeded", "Stack", "${AWS::StackName}"],
                ["addonkeeper", "RunsFailed", "Stack", "${AWS::StackName}"],
                ["addonkeeper", "RunsBlocked", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Steps, throttles and breakers", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["addonkeeper", "Steps", "Stack", "${AWS::StackName}"],
                ["addonkeeper", "Throttles", "Stack", "${AWS::StackName}"],
                ["addonkeeper", "BreakersTripped", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Sweeps and bad input", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["addonkeeper", "Sweeps", "Stack", "${AWS::StackName}"],
                ["addonkeeper", "UnreachableScopes", "Stack", "${AWS::StackName}"],
                ["addonkeeper", "RefusedEvents", "Stack", "${AWS::StackName}"],
                ["addonkeeper", "InvalidPolicies", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Oldest message, in seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
                ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${WorkQueue.QueueName}"],
                ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${SweepQueue.QueueName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Dead letters", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${WorkDeadLetters.QueueName}"],
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${SweepDeadLetters.QueueName}"],
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${IntakeDeadLetters.QueueName}"],
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${OtherDeadLetters.QueueName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
                ["AWS/Lambda", "Errors", "FunctionName", "${IntakeFunction}"],
                ["AWS/Lambda", "Errors", "FunctionName", "${ReconcileFunction}"],
                ["AWS/Lambda", "Errors", "FunctionName", "${SweepFunction}"]]}}
          ]}

Outputs:
  # The command line reads the same settings here that the functions read from their variables.
  StackName: {Value: {Ref: "AWS::StackName"}}
  PolicyTable: {Value: {Ref: PolicyTable}}
  StateTable: {Value: {Ref: StateTable}}
  AuditTable: {Value: {Ref: AuditTable}}
  WorkQueueUrl: {Value: {Ref: WorkQueue}}
  SweepQueueUrl: {Value: {Ref: SweepQueue}}
  EventBusName: {Value: {Ref: EventBus}}
  ReconcileRoleArn: {Value: {"Fn::GetAtt": [ReconcileRole, Arn]}}
  MemberAccounts: {Value: {Ref: MemberAccounts}}
  OrganizationId: {Value: {Ref: OrganizationId}}
  Regions: {Value: {Ref: Regions}}
  MemberRoleName: {Value: {Ref: MemberRoleName}}
  KubernetesAccess: {Value: {Ref: KubernetesAccess}}
  ReadOnly: {Value: {Ref: ReadOnly}}
  MaxChanging: {Value: {Ref: MaxChanging}}
  MaxUnproven: {Value: {Ref: MaxUnproven}}
  # For operators.
  AlertTopicArn: {Value: {Ref: AlertTopic}}
  EventBusArn: {Value: {"Fn::GetAtt": [EventBus, Arn]}}
  IntakeFunction: {Value: {Ref: IntakeFunction}}
  WorkDeadLettersUrl: {Value: {Ref: WorkDeadLetters}}
  SweepDeadLettersUrl: {Value: {Ref: SweepDeadLetters}}
  IntakeDeadLettersUrl: {Value: {Ref: IntakeDeadLetters}}
  OtherDeadLettersUrl: {Value: {Ref: OtherDeadLetters}}
