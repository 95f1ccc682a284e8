#version 450
// Reads past the end of a private array, which gives zero on spirkit and anything on a driver.
layout(binding = 0) buffer Data { int index; int value; };

void main() {
    int table[2] = int[](value, value);
    value = table[index + 2] + 100;
}
