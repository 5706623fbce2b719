//! Whether what was deployed is ready.
