output "stack" {
  description = "The stack's outputs by name: MemberRoleArn and DeadLettersUrl, where it creates them."
  value       = aws_cloudformation_stack.member.outputs
}
