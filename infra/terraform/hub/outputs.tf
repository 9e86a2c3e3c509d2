output "stack" {
  description = "The stack's outputs by name, such as PolicyTable, ReconcileRoleArn and AlertTopicArn."
  value       = aws_cloudformation_stack.hub.outputs
}

output "hub" {
  description = "The value for the member module's variable hub."
  value = {
    account_id = split(":", aws_cloudformation_stack.hub.id)[4]
    region     = split(":", aws_cloudformation_stack.hub.id)[3]
    name       = aws_cloudformation_stack.hub.name
  }
}
