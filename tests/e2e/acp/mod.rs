//! The Agent Client Protocol, on either side.

mod agents;
