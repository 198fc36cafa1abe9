/* The public header, with its layout assertions, must compile as C. */
#include "edgeinfer/transform_config.h"
