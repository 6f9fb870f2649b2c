/* What the library has logged, until the package asks for it. */
#include "python/native/native.h"

typedef struct message {
    struct message *next;
    ktune_log_level level;
    char text[];
} message;

static _Thread_local message_list of_this_thread;

void messages_add(void *list, ktune_log_level level, const char *text)
{
    message_list *to = list ? list : &of_this_thread;
    size_t bytes = strlen(text) + 1;
    message *fresh = malloc(sizeof *fresh + bytes);
    if (!fresh)
        return;
    *fresh = (message){.level = level};
    memcpy(fresh->text, text, bytes);
    *(to->last ? &to->last->next : &to->first) = fresh;
    to->last = fresh;
}

PyObject *messages_take(message_list *list)
{
    message_list *from = list ? list : &of_this_thread;
    message *next = from->first;
    *from = (message_list){0};
    PyObject *taken = PyList_New(0);
    for (message *old; (old = next); free(old)) {
        PyObject *pair = taken ? Py_BuildValue("iN", old->level, string_to_python(old->text)) : NULL;
        if (!pair || PyList_Append(taken, pair) < 0)
            Py_CLEAR(taken);
        Py_XDECREF(pair);
        next = old->next;
    }
    return taken;
}
