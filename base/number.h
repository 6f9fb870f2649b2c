/* Numbers as text, the same under every locale. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that `number_shortest(x).text` can be a printf argument. */
typedef struct number_text {
    char text[48];
} number_text;

double number_parse(const char *string, const char **end); /* as strtod */
/* Whether all of `string` is a decimal integer that fits. */
bool number_parse_integer(const char *string, int64_t *result);

number_text number_shortest(double number); /* reads back exactly; 1 is "1.0" */
number_text number_rounded(double number, int digits);
number_text number_grouped(double whole);         /* "1,764,939", and "1.3e+33" past 2^53 */
number_text number_duration(double milliseconds); /* "12.4 ms", "310 us" */

#endif
