#ifndef SEARCHED
#define SEARCHED 1
#endif
