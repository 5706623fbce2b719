//! The reconcile loop over watched resources.
