arm.triple := arm-linux-gnueabihf
arm.debian := armhf
# The rest is Thumb-2.
arm.flags.debug := -marm
