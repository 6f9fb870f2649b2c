#include "device/key.h"

#include <string.h>

#include "base/name.h"

bool device_key_equal(const device_key *left, const device_key *right)
{
    return strcmp(left->backend, right->backend) == 0 && strcmp(left->model, right->model) == 0 &&
           strcmp(left->architecture, right->architecture) == 0 && strcmp(left->driver, right->driver) == 0 &&
           left->compute_units == right->compute_units;
}

bool device_key_same_backend(const device_key *left, const device_key *right)
{
    return strcmp(left->backend, right->backend) == 0;
}

bool device_key_has_architecture(const device_key *key)
{
    return *key->architecture && strcmp(key->architecture, "gpu") != 0;
}

/* Takes a name's next letter or digit, in lower case, or 0 at its end. Drivers add their own remarks in
 * parentheses, as in "(RADV NAVI31)" and "(TM)", and flags after a colon. */
static int next_letter(const char **name)
{
    for (int depth = 0; **name && (depth || **name != ':');) {
        char next = *(*name)++;
        depth += (next == '(') - (next == ')' && depth);
        if (!depth && name_is_part(next))
            return next >= 'A' && next <= 'Z' ? next - 'A' + 'a' : next;
    }
    return 0;
}

static bool names_agree(const char *left, const char *right)
{
    for (bool is_empty = true;; is_empty = false) {
        int letter = next_letter(&left);
        if (letter != next_letter(&right))
            return false;
        if (!letter)
            return !is_empty;
    }
}

bool device_key_same_hardware(const device_key *left, const device_key *right)
{
    bool has_architectures = device_key_has_architecture(left) && device_key_has_architecture(right);
    if (has_architectures && strcmp(left->architecture, right->architecture) != 0)
        return false;
    if (names_agree(left->model, right->model))
        return true;
    /* Some drivers give the architecture for a name, and some count compute units in pairs. */
    int64_t a = left->compute_units, b = right->compute_units;
    return has_architectures && (a == b || (a % 2 == 0 && a / 2 == b) || (b % 2 == 0 && b / 2 == a)) &&
           (names_agree(left->model, left->architecture) || names_agree(right->model, right->architecture));
}
