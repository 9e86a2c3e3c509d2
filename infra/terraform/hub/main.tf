# Installs ../../template.yaml, which is the only definition of the stack.

locals {
  zips = "${coalesce(var.zips, "${path.module}/../../../dist")}${var.architecture == "arm64" ? "/arm64" : ""}"
  files = merge(
    { "template.yaml" = "${path.module}/../../template.yaml" },
    { for name in ["intake", "reconcile", "sweep"] : "${name}.zip" => "${local.zips}/${name}.zip" },
  )
  # CloudFormation detects new code only under a new key.
  prefix = "${var.name}/${substr(sha256(join("", [for file in local.files : filesha256(file)])), 0, 16)}"
  # The stack's bus has the stack's name. event_buses is null if no name has that prefix.
  event_buses  = data.aws_cloudwatch_event_buses.existing.event_buses
  stack_exists = local.event_buses == null ? false : contains(local.event_buses[*].name, var.name)
}

data "aws_partition" "here" {}

data "aws_region" "here" {}

# The data source aws_cloudformation_stack fails if the stack does not exist.
data "aws_cloudwatch_event_buses" "existing" {
  name_prefix = var.name
}

resource "aws_s3_object" "file" {
  for_each = local.files

  bucket = var.bucket
  key    = "${local.prefix}/${each.key}"
  source = each.value

  # A failed update rolls back to the old zips, so they are kept until the stack update has finished.
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_cloudformation_stack" "hub" {
  name         = var.name
  template_url = "https://s3.${data.aws_region.here.region}.${data.aws_partition.here.dns_suffix}/${var.bucket}/${local.prefix}/template.yaml"
  capabilities = ["CAPABILITY_NAMED_IAM"]
  tags         = var.tags

  parameters = merge(var.parameters, {
    CodeBucket   = var.bucket
    CodePrefix   = local.prefix
    Architecture = var.architecture
    # The rollback of a failed creation cannot delete a protected table.
    ProtectTables = local.stack_exists
  })

  depends_on = [aws_s3_object.file]
}

check "table_deletion_protection" {
  assert {
    condition     = aws_cloudformation_stack.hub.parameters["ProtectTables"] == "true"
    error_message = "The tables of a new stack have no deletion protection. Apply again to enable it."
  }
}
