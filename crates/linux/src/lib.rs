//! a Linux process and its sources of luck
