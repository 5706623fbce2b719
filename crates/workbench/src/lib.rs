//! A project on the throwaway control plane: `dev` and `test`.
