//! The engine, opened to the project's own drivers and fuzz targets.
