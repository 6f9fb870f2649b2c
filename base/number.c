#include "base/number.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The C library returns its built-in "C" locale without allocating, so these two are cheap. */
static locale_t enter_c_locale(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : (locale_t)0;
}

static void leave_c_locale(locale_t previous)
{
    if (previous)
        freelocale(uselocale(previous));
}

double number_parse(const char *string, const char **end)
{
    char *stop = NULL;
    locale_t previous = enter_c_locale();
    double number = strtod(string, &stop);
    leave_c_locale(previous);
    if (end)
        *end = stop;
    return number;
}

bool number_parse_integer(const char *string, int64_t *result)
{
    char *end = NULL;
    errno = 0;
    *result = strtoll(string, &end, 10);
    return end != string && *end == '\0' && errno == 0;
}

number_text number_rounded(double number, int digits)
{
    number_text result;
    locale_t previous = enter_c_locale();
    snprintf(result.text, sizeof result.text, "%.*g", digits, number);
    leave_c_locale(previous);
    return result;
}

number_text number_shortest(double number)
{
    number_text result = number_rounded(number, 15);
    for (int digits = 16; digits <= 17 && number_parse(result.text, NULL) != number; digits++)
        result = number_rounded(number, digits);
    if (!strpbrk(result.text, ".en"))
        memcpy(result.text + strlen(result.text), ".0", 3);
    return result;
}

number_text number_grouped(double whole)
{
    if (!(fabs(whole) <= 0x1p53))
        return number_rounded(whole, 3);
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%lld", llabs(llround(whole)));
    number_text result = {{0}};
    char *out = result.text;
    if (whole < 0)
        *out++ = '-';
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

number_text number_duration(double milliseconds)
{
    const char *unit = "ms";
    if (milliseconds >= 999.95) {
        milliseconds /= 1000;
        unit = "s";
    } else if (milliseconds > 0 && milliseconds < 0.1) {
        milliseconds *= 1000;
        unit = "us";
    }
    number_text result;
    snprintf(result.text, sizeof result.text, "%.32s %s", number_rounded(milliseconds, 4).text, unit);
    return result;
}
