#include "cli/messages.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/keyset.h"
#include "cli/terminal.h"
#include "tuner/report/causes.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the next two */
static keyset said = {.width = HASH_WORDS};
static hash kernel_name;
static atomic_bool holds_similar;
static atomic_size_t held_count;

/* Without the memory to remember it, a message stays new. */
static bool remember(hash key, bool per_kernel)
{
    pthread_mutex_lock(&lock);
    if (per_kernel)
        hash_bytes(&key, &kernel_name, sizeof kernel_name);
    bool is_new = !keyset_has(&said, &key);
    (void)keyset_add(&said, &key, NULL);
    pthread_mutex_unlock(&lock);
    return is_new;
}

void messages_set_kernel(const char *name)
{
    pthread_mutex_lock(&lock);
    kernel_name = hash_of_string(name);
    pthread_mutex_unlock(&lock);
}

bool messages_is_new(hash key)
{
    return remember(key, true);
}

static bool is_new_warning(const char *message)
{
    if (!messages_is_new(hash_of_string(message)))
        return false;
    hash words = hash_start();
    cause_hash_words(&words, message, strlen(message));
    if (!holds_similar || messages_is_new(words))
        return true;
    held_count++;
    return false;
}

static void print_always(void *context, ktune_log_level level, const char *message)
{
    (void)context;
    terminal_message(level == KTUNE_LOG_WARNING ? STYLE_WARNING : STYLE_PLAIN, message);
}

static void print_once(void *context, ktune_log_level level, const char *message)
{
    if (level == KTUNE_LOG_WARNING && !is_new_warning(message))
        return;
    if (level == KTUNE_LOG_INFO && !remember(hash_of_string(message), false))
        return;
    print_always(context, level, message);
}

const logger terminal_log = {print_once, NULL};
const logger event_log = {print_always, NULL};

void messages_hold_similar(void)
{
    holds_similar = true;
}

void messages_report_held(void)
{
    size_t count = held_count;
    if (count)
        log_write(&event_log, KTUNE_LOG_INFO, "%zu similar warning%s left out; --verbose shows all", count,
                  count == 1 ? " is" : "s are");
}
