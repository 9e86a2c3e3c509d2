//! The AWS services other than EKS.

pub(crate) mod ad_hoc;
pub(crate) mod dynamodb;
pub(crate) mod events;
pub(crate) mod identity;
pub(crate) mod lookups;
pub(crate) mod sqs;
