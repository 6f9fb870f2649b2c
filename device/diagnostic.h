/* The one line that best tells why a compilation, or a trial, failed. */
#ifndef DEVICE_DIAGNOSTIC_H
#define DEVICE_DIAGNOSTIC_H

/* Points into the log. Print it with "%.*s". */
typedef struct diagnostic {
    int length;
    const char *line;
} diagnostic;

/* The first line that names an error, else the first line; cut short if it is very long. */
diagnostic diagnostic_first_error(const char *log);

#endif
