//! The JSON that PyTorch's profiler writes through Kineto, on ROCm or CUDA.

mod arguments;
mod backward;
mod devices;
mod event;
mod format;
mod graphs;
mod launches;
mod merged;
mod process;
mod reader;

pub use format::Pytorch;
