mod discovery;
mod extensions;
mod grants;
mod providers;
mod saved;
mod world;
