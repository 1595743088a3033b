//! Authorization: discovery, registration and grants.
