/* The functions that softmax and rmsnorm need. GLSL has no exp for doubles, and Vulkan lets their quotients and
 * roots be as coarse as those of floats. */
#include "storage.glsl"

#if type_double

/* Newton's method doubles the correct digits with each step. */
double reciprocal(double x)
{
    double y = 1 / x;
    UNROLLED(i, 2)
        y = fma(y, fma(-x, y, 1), y);
    return y;
}

double inverse_root(double x)
{
    double first = inversesqrt(x), y = first;
    UNROLLED(i, 2)
        y = fma(0.5 * y, fma(-x * y, y, 1), y);
    return first == 0 ? first : y;
}

double power_of_two(int exponent)
{
    return packDouble2x32(uvec2(0, (exponent + 1023) << 20));
}

/* Splits x into n * ln 2 + r, and takes the Taylor series of r. Two factors of 2^(n/2) reach the subnormals. */
double exponential(double x)
{
    const double LN2_HIGH = 0.693147180369123816490lf; /* so short that its product with n is exact */
    const double LN2_LOW = 1.90821492927058770002e-10lf;
    const double TERMS[] = {1.0lf / 6227020800.0lf, 1.0lf / 479001600, 1.0lf / 39916800, 1.0lf / 3628800,
                            1.0lf / 362880, 1.0lf / 40320, 1.0lf / 5040, 1.0lf / 720, 1.0lf / 120, 1.0lf / 24,
                            1.0lf / 6, 0.5lf, 1.0lf, 1.0lf};
    int n = int(roundEven(float(x) * 1.44269504));
    precise double r = x - n * LN2_HIGH - n * LN2_LOW;
    double series = 0;
    UNROLLED(i, TERMS.length())
        series = fma(series, r, TERMS[i]);
    precise double result = series * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
    return x < -746 ? 0 : result;
}

#else

#define reciprocal(x) (1 / (x))
#define inverse_root inversesqrt
#define exponential exp

#endif

/* exp(x - peak), where x is at most the peak. A driver must not scale the two apart, as that may overflow. */
computed decay(computed x, computed peak)
{
    precise computed difference = x - peak;
    return exponential(difference);
}

#define MINUS_INFINITY computed(uintBitsToFloat(0xff800000u))
