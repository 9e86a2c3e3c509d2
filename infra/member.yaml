# Deploy this to every account and region that has clusters, with the same parameters everywhere.
# In the hub's account it only forwards events, and in the hub's own region there it creates nothing.
AWSTemplateFormatVersion: "2010-09-09"
Description: Forwards EKS events to an addonkeeper hub, and defines the role that the hub assumes.

Parameters:
  HubAccountId:
    Type: String
    AllowedPattern: '\d{12}'
    ConstraintDescription: must be an account id of 12 digits
    Description: The account of the hub stack.
  HubRegion:
    Type: String
    AllowedPattern: '[a-z]+(-[a-z]+)+-\d+'
    ConstraintDescription: must be a region name
    Description: The region of the hub stack.
  HubStackName:
    Type: String
    Default: addonkeeper
    AllowedPattern: '[A-Za-z][A-Za-z0-9-]*'
    ConstraintDescription: must be a stack name
    Description: The name of the hub stack.
  RoleRegion:
    Type: String
    AllowedPattern: '[a-z]+(-[a-z]+)+-\d+'
    ConstraintDescription: must be a region name
    Description: One of the regions that this template is deployed to. Roles are global, so only that stack creates the member role.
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
  InOtherAccount: {"Fn::Not": [{"Fn::Equals": [{Ref: "AWS::AccountId"}, {Ref: HubAccountId}]}]}
  Forwards:
    Fn::Or:
      - Condition: InOtherAccount
      - Fn::Not: [{"Fn::Equals": [{Ref: "AWS::Region"}, {Ref: HubRegion}]}]
  HoldsRole:
    Fn::And:
      - Condition: InOtherAccount
      - Fn::Equals: [{Ref: "AWS::Region"}, {Ref: RoleRegion}]

Resources:
  CloudTrailRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    Properties:
      Description: Forwards accepted calls that create, upgrade or delete a cluster.
      EventPattern:
        source: [aws.eks]
        account: [{Ref: "AWS::AccountId"}]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventSource: [eks.amazonaws.com]
          eventName: [CreateCluster, UpdateClusterVersion, DeleteCluster]
          errorCode: [{exists: false}]
      Targets:
        - Id: hub
          Arn: {"Fn::Sub": "arn:${AWS::Partition}:events:${HubRegion}:${HubAccountId}:event-bus/${HubStackName}"}
          RoleArn: {"Fn::GetAtt": [ForwardRole, Arn]}
          DeadLetterConfig: {Arn: {"Fn::GetAtt": [DeadLetters, Arn]}}

  EksRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    Properties:
      Description: Forwards EKS's cluster, managed-update and add-on events.
      EventPattern:
        source: [aws.eks]
        account: [{Ref: "AWS::AccountId"}]
        detail-type: [{prefix: "EKS Cluster "}, {prefix: "EKS Managed Update "}, {prefix: "EKS Addon "}]
      Targets:
        - Id: hub
          Arn: {"Fn::Sub": "arn:${AWS::Partition}:events:${HubRegion}:${HubAccountId}:event-bus/${HubStackName}"}
          RoleArn: {"Fn::GetAtt": [ForwardRole, Arn]}
          DeadLetterConfig: {Arn: {"Fn::GetAtt": [DeadLetters, Arn]}}

  HeartbeatRule:
    Type: AWS::Events::Rule
    Condition: Forwards
    Properties:
      Description: Registers this account and region with the hub, and confirms that their events arrive.
      ScheduleExpression: rate(1 hour)
      Targets:
        - Id: hub
          Arn: {"Fn::Sub": "arn:${AWS::Partition}:events:${HubRegion}:${HubAccountId}:event-bus/${HubStackName}"}
          RoleArn: {"Fn::GetAtt": [ForwardRole, Arn]}
          DeadLetterConfig: {Arn: {"Fn::GetAtt": [DeadLetters, Arn]}}

  ForwardRole:
    Type: AWS::IAM::Role
    Condition: Forwards
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TrustEventBridge
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals:
                aws:SourceAccount: {Ref: "AWS::AccountId"}
      Policies:
        - PolicyName: forward
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # A rule needs a role to reach a bus in another account or region.
              - Sid: ForwardToHub
                Effect: Allow
                Action: events:PutEvents
                Resource: {"Fn::Sub": "arn:${AWS::Partition}:events:${HubRegion}:${HubAccountId}:event-bus/${HubStackName}"}

  # Events that the hub rejected, with the reason in each message's attributes.
  DeadLetters:
    Type: AWS::SQS::Queue
    Condition: Forwards
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  DeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: Forwards
    Properties:
      Queues: [{Ref: DeadLetters}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: ParkUndeliveredEvents
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [DeadLetters, Arn]}
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - {"Fn::GetAtt": [CloudTrailRule, Arn]}
                  - {"Fn::GetAtt": [EksRule, Arn]}
                  - {"Fn::GetAtt": [HeartbeatRule, Arn]}

  MemberRole:
    Type: AWS::IAM::Role
    Condition: HoldsRole
    Properties:
      RoleName: {Ref: MemberRoleName}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          # IAM binds a role named in Principal to its unique id, which reinstalling the hub changes.
          - Sid: TrustReconcile
            Effect: Allow
            Principal: {AWS: {"Fn::Sub": "arn:${AWS::Partition}:iam::${HubAccountId}:root"}}
            Action: sts:AssumeRole
            Condition:
              ArnEquals:
                aws:PrincipalArn: {"Fn::Sub": "arn:${AWS::Partition}:iam::${HubAccountId}:role/${HubStackName}-${HubRegion}-reconcile"}
          # Requires a fixed session name, which the policy below matches.
          - Sid: TrustSweep
            Effect: Allow
            Principal: {AWS: {"Fn::Sub": "arn:${AWS::Partition}:iam::${HubAccountId}:root"}}
            Action: sts:AssumeRole
            Condition:
              ArnEquals:
                aws:PrincipalArn: {"Fn::Sub": "arn:${AWS::Partition}:iam::${HubAccountId}:role/${HubStackName}-${HubRegion}-sweep"}
              StringEquals:
                sts:RoleSessionName: addonkeeper-sweep
      Policies:
        - PolicyName: sweep
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # Lists this account's clusters. The action takes no resource.
              - Sid: ListClusters
                Effect: Allow
                Action: eks:ListClusters
                Resource: "*"
              # The sweep shares this role with reconcile, but changes nothing.
              - Sid: KeepSweepFromWriting
                Effect: Deny
                Action: ["eks:Create*", "eks:Update*", "eks:Delete*", "eks:Associate*", "eks:Disassociate*", iam:PassRole]
                Resource: "*"
                Condition:
                  StringLike:
                    aws:userid: "*:addonkeeper-sweep"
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
                Resource: {"Fn::Sub": "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${MemberRoleName}"}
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
                        eks:principalArn: {"Fn::Sub": "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${MemberRoleName}"}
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
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:access-entry/*/role/${AWS::AccountId}/${MemberRoleName}/*"}
                    Condition:
                      StringEquals:
                        eks:policyArn: {"Fn::Sub": "arn:${AWS::Partition}:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"}
                        eks:accessScope: cluster
                  # Patching and removing self-managed add-ons. ForAllValues alone is true for an absent key.
                  - Sid: EditKubeSystem
                    Effect: Allow
                    Action: eks:AssociateAccessPolicy
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:access-entry/*/role/${AWS::AccountId}/${MemberRoleName}/*"}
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
                    Resource: {"Fn::Sub": "arn:${AWS::Partition}:eks:*:${AWS::AccountId}:access-entry/*/role/${AWS::AccountId}/${MemberRoleName}/*"}
                    Condition:
                      StringEquals:
                        eks:policyArn: {"Fn::Sub": "arn:${AWS::Partition}:eks::aws:cluster-access-policy/AmazonEKSEditPolicy"}
            - Ref: AWS::NoValue

Outputs:
  MemberRoleArn:
    Condition: HoldsRole
    Value: {"Fn::GetAtt": [MemberRole, Arn]}
  DeadLettersUrl:
    Condition: Forwards
    Value: {Ref: DeadLetters}
