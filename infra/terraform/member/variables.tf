variable "hub" {
  description = "The hub stack's location: the hub module's output of the same name."
  type        = object({ account_id = string, region = string, name = string })
}

variable "role_region" {
  description = "One of the account's regions that has this module. Roles are global, so only that one creates the member role."
  type        = string
}

variable "parameters" {
  description = "Other parameters of infra/member.yaml: ReadOnly, KubernetesAccess, PassableRoles, MemberRoleName."
  type        = map(string)
  default     = {}
}

variable "tags" {
  description = "Tags for the stack and its resources."
  type        = map(string)
  default     = {}
}
