//! Taking a change to the whole fleet, wave by wave.

pub mod draft;
pub mod member;
pub mod wave;
