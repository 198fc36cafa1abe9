# In the form of ../pins.cmake.
pin(libjpeg-turbo libj/libjpeg-turbo/libjpeg-turbo_2.1.5.orig.tar.gz
    254f3642b04e309fee775123133c6464181addc150499561020312ec61c1bf7c
    https://github.com/libjpeg-turbo/libjpeg-turbo 3b19db4e6e7493a748369974819b4c5fa84c7614)
