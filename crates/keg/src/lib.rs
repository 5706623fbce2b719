//! kegd packages.
