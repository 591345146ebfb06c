/* A PerfStubs tool that writes down each call, to the file that TOOL_LOG names. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static FILE *log_file;

static void note(const char *call, const char *name)
{
    fprintf(log_file, "%s\t%lu\t%s\n", call, (unsigned long)pthread_self(), name);
    fflush(log_file);
}

void ps_tool_initialize(void)
{
    log_file = fopen(getenv("TOOL_LOG"), "a");
    note("initialize", "");
}

#ifndef BARE
void *ps_tool_timer_create(const char *name) { note("create", name); return (void *)name; }
void ps_tool_timer_start(void *timer) { note("start", timer); }
void ps_tool_timer_stop(void *timer) { note("stop", timer); }
void ps_tool_register_thread(void) { note("thread", ""); }
void ps_tool_finalize(void) { note("finalize", ""); }
void *ps_tool_create_counter(const char *name) { return (void *)name; }

void ps_tool_sample_counter(void *counter, double value)
{
    char text[200];
    snprintf(text, sizeof text, "%s=%g", (const char *)counter, value);
    note("sample", text);
}
#endif
