//! A throwaway Kubernetes control plane with a simulated node.
