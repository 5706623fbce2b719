//! A stand-in kubelet for exec and logs.
