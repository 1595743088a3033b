//! Why a connection failed, and what to change.
