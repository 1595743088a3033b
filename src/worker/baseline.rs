//! Snapshots, comparisons and reports.
