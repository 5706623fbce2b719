//! A project's OCI image.
