mod discovery;
mod grants;
mod saved;
mod world;
