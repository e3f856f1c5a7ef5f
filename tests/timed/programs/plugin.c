static volatile long started;

__attribute__((constructor)) static void t_plugin_starts(void) { started = started + 5; }

long t_plugin(long (*function)(long)) { return function(started) + 1; }
