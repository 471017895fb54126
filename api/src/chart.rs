//! The values of the example chart.
