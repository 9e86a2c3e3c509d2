# A hub in eu-west-1, events forwarded from us-east-1, and a Cilium cluster with its policy.

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

provider "aws" {
  region = "eu-west-1"
}

provider "aws" {
  alias  = "virginia"
  region = "us-east-1"
}

variable "bucket" {
  description = "An S3 bucket in eu-west-1."
  type        = string
}

variable "cluster_role_arn" {
  description = "The cluster's IAM role."
  type        = string
}

variable "subnet_ids" {
  description = "The cluster's subnets."
  type        = list(string)
}

module "addonkeeper" {
  source     = "../hub"
  bucket     = var.bucket
  parameters = { Regions = "us-east-1" }
}

module "addonkeeper_virginia" {
  source      = "../member"
  providers   = { aws = aws.virginia }
  hub         = module.addonkeeper.hub
  role_region = "us-east-1"
}

resource "aws_eks_cluster" "prod" {
  #checkov:skip=CKV_AWS_37:Control plane logging is the reader's choice, and addonkeeper needs none.
  #checkov:skip=CKV_AWS_38:A function outside a VPC has no fixed address. docs/accounts.md covers private endpoints.
  #checkov:skip=CKV_AWS_39:The same.
  #checkov:skip=CKV_AWS_58:EKS encrypts API data with its own key by default.
  name     = "prod"
  version  = "1.34"
  role_arn = var.cluster_role_arn

  # The API's default, CONFIG_MAP, has no access entries, so addonkeeper could not grant itself access.
  access_config {
    authentication_mode = "API"
  }

  vpc_config {
    subnet_ids = var.subnet_ids
  }

  # Clusters older than the stack are only recorded, so the stack comes first.
  depends_on = [module.addonkeeper]
}

# The policy can be written after the cluster: a creation run stays pending for 24 hours while no policy covers it.
resource "aws_dynamodb_table_item" "prod_policy" {
  table_name = module.addonkeeper.stack["PolicyTable"]
  hash_key   = "id"

  item = jsonencode({
    id        = { S = aws_eks_cluster.prod.arn }
    customCni = { S = "cilium" }
    addons = { M = {
      vpc-cni = { S = "remove" }
      coredns = { M = { selfManaged = { S = "adopt" } } }
    } }
  })
}
