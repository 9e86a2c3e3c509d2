variable "bucket" {
  description = "An S3 bucket in the provider's region, for the zips and the template."
  type        = string
}

variable "name" {
  description = "The stack's name."
  type        = string
  default     = "addonkeeper"

  # Role names are <stack>-<region>-reconcile, and IAM allows 64 characters.
  validation {
    condition     = can(regex("^[A-Za-z][A-Za-z0-9-]{0,37}$", var.name))
    error_message = "A stack name is a letter, then up to 37 letters, digits or hyphens."
  }
}

variable "zips" {
  description = "The directory that infra/package.sh wrote. By default, dist/ in the checkout that contains this module."
  type        = string
  default     = null
}

variable "architecture" {
  description = "x86_64 or arm64."
  type        = string
  default     = "x86_64"

  validation {
    condition     = contains(["x86_64", "arm64"], var.architecture)
    error_message = "The architecture is x86_64 or arm64."
  }
}

variable "parameters" {
  description = "Parameters of infra/template.yaml, such as { ReadOnly = true }. Lists are comma-separated text."
  type        = map(string)
  default     = {}

  validation {
    condition     = length(setintersection(keys(var.parameters), ["CodeBucket", "CodePrefix", "Architecture"])) == 0
    error_message = "CodeBucket, CodePrefix and Architecture come from the variables bucket, zips and architecture."
  }

  validation {
    condition     = !contains(keys(var.parameters), "ProtectTables")
    error_message = "ProtectTables is set by this module: false while it creates the stack, then true."
  }
}

variable "tags" {
  description = "Tags for the stack and its resources."
  type        = map(string)
  default     = {}
}
