# Both modules, for the tests of rules and of table protection. The member's hub is another account's.

provider "aws" {
  s3_use_path_style = true
}

variable "zips" {
  type = string
}

variable "parameters" {
  type    = map(string)
  default = { ReadOnly = true, OrganizationId = "o-a1b2c3d4e5" }
}

module "hub" {
  source     = "../../infra/terraform/hub"
  bucket     = "code"
  zips       = var.zips
  parameters = var.parameters
}

module "member" {
  source      = "../../infra/terraform/member"
  hub         = merge(module.hub.hub, { account_id = "777788889999" })
  role_region = "eu-west-1"
}
