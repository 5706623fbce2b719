//! A proxy that injects faults between the operator and the API server.
