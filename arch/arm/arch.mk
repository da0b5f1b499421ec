arm.triple := arm-linux-gnueabihf
arm.debian := armhf
arm.clang := --target=arm-linux-gnueabihf
# The rest is Thumb-2.
arm.flags.debug := -marm
