#pragma once

#define BLOCK_SIZE 256
