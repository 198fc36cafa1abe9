# pin(NAME, file under pool/main/ of a Debian mirror, its SHA-256, upstream repository, upstream commit)
macro(pin name)
  set(${name}_PIN ${ARGN})
endmacro()

pin(xnnpack x/xnnpack/xnnpack_0.0~git20241108.4ea82e5.orig.tar.xz
    90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99
    https://github.com/google/XNNPACK 4ea82e595b36106653175dcb04b2aa532660d0d8)
pin(cpuinfo c/cpuinfo/cpuinfo_0.0~git20250905.877328f.orig.tar.xz
    557ca404a3836b9f335a3a06b65ff9fe9dbaaefab7fb5c0185f53d9f33615a10
    https://github.com/pytorch/cpuinfo 877328f188a3c7d1fa855871a278eb48d530c4c0)
pin(pthreadpool p/pthreadpool/pthreadpool_0.0~git20240616.560c60d.orig.tar.xz
    4cc3cbd933b28131d2a34edc54f76af9fb41bc490af5eae1a5bd3cd07ea90708
    https://github.com/Maratyszcza/pthreadpool 560c60d342a76076f0557a3946924c6478470044)
pin(fxdiv f/fxdiv/fxdiv_0.0~git20200417.b408327.orig.tar.xz
    7953482badaf4cb34026c3487c257b8e4ab2df061c019bd6fabbbc12ad52c44b
    https://github.com/Maratyszcza/FXdiv b408327ac2a15ec3e43352421954f5b1967701d1)
pin(protobuf p/protobuf/protobuf_3.21.12.orig.tar.gz
    930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53
    https://github.com/protocolbuffers/protobuf f0dc78d7e6e331b8c6bb2d5283e06aa26883ca7c)
pin(onnx o/onnx/onnx_1.17.0.orig.tar.gz
    8d5e983c36037003615e5a02d36b18fc286541bf52de1a78f6cf9f32005a820e
    https://github.com/onnx/onnx b8baa8446686496da4cc8fda09f2b6fe65c2a02c)
pin(fmt f/fmtlib/fmtlib_10.1.1+ds1.orig.tar.gz
    7000f214d2628f04174822f8048c573f1608194408d7931121595a03f1c18a17
    https://github.com/fmtlib/fmt f5e54359df4c26b6230fc61d38aa294581393084)
pin(cli11 c/cli11/cli11_2.4.1+ds.orig.tar.xz
    0b8fbf2398875f15f30a675c7f412123a2aaa38df2863e991de72004fd5f1292
    https://github.com/CLIUtils/CLI11 f4d0731cebb123ff0ace712c099dffbcd2c58e5a)
pin(json n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz
    0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406
    https://github.com/nlohmann/json 9cca280a4d0ccf0c08f47a99aa71d1b0e52f8d03)
pin(zlib z/zlib/zlib_1.3.dfsg+really1.3.1.orig.tar.gz
    60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb
    https://github.com/madler/zlib 51b7f2abdade71cd9bb0e7a373ef2610ec6f9daf)
pin(libpng libp/libpng1.6/libpng1.6_1.6.48.orig.tar.gz
    b17e99026055727e8cba99160c3a9a7f9af788e9f786daeadded5a42243f1dd0
    https://github.com/pnggroup/libpng ea127968204cc5d10f3fc9250c306b9e8cbd9b80)
pin(googletest g/googletest/googletest_1.16.0.orig.tar.gz
    2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01
    https://github.com/google/googletest 6910c9d9165801d8827d628cb72eb7ea9dd538c5)
pin(libjpeg-turbo libj/libjpeg-turbo/libjpeg-turbo_2.1.5.orig.tar.gz
    254f3642b04e309fee775123133c6464181addc150499561020312ec61c1bf7c
    https://github.com/libjpeg-turbo/libjpeg-turbo 3b19db4e6e7493a748369974819b4c5fa84c7614)
pin(libwebp libw/libwebp/libwebp_1.5.0.orig.tar.gz
    7d6fab70cf844bf6769077bd5d7a74893f8ffd4dfb42861745750c63c2a5c92c
    https://github.com/webmproject/libwebp a4d7a715337ded4451fec90ff8ce79728e04126c)
pin(libyuv liby/libyuv/libyuv_0.0.1904.20250204.orig.tar.xz
    958aeeefcae957a7503202fd7f210678b81f68286e7cc915c8b97feaf1e2d3ab
    https://chromium.googlesource.com/libyuv/libyuv d32d19ccf2711d8bdf43a68dc5f8daedb7965c62)
pin(stb libs/libstb/libstb_0.0~git20241109.5c20573+ds.orig.tar.xz
    a3a5820445a7dd063516bb542a5cd54ced8efc9c5a30bfbaae1bab6dec2c1a74
    https://github.com/nothings/stb 5c205738c191bcb0abc65c4febfa9bd25ff35234)
pin(utfcpp u/utfcpp/utfcpp_4.0.5.orig.tar.gz
    ffc668a310e77607d393f3c18b32715f223da1eac4c4d6e0579a11df8e6b59cf
    https://github.com/nemtrif/utfcpp 6be08bbea14ffa0a5c594257fb6285a054395cd7)
pin(miniaudio m/miniaudio/miniaudio_0.11.22+dfsg.orig.tar.gz
    c16866ce5071744f60874f9b0e0c2dbee2dfea96ac2c43a06a02cd1df23a019c
    https://github.com/mackron/miniaudio 350784a9467a79d0fa65802132668e5afbcf3777)
pin(speexdsp s/speexdsp/speexdsp_1.2.1.orig.tar.gz
    8c777343e4a6399569c72abc38a95b24db56882c83dbdb6c6424a5f4aeb54d3d
    https://github.com/xiph/speexdsp 1b28a0f61bc31162979e1f26f3981fc3637095c8)
pin(pcre2 p/pcre2/pcre2_10.42.orig.tar.gz
    c33b418e3b936ee3153de2c61cc638e7e4fe3156022a5c77d0711bcbb9d64f1f
    https://github.com/PCRE2Project/pcre2 52c08847921a324c804cabf2814549f50bce1265)
pin(kissfft k/kissfft/kissfft_131.1.0.orig.tar.gz
    76c1aac87ddb7258f34b08a13f0eebf9e53afa299857568346aa5c82bcafaf1a
    https://github.com/mborgerding/kissfft 8f47a67f595a6641c566087bf5277034be64f24d)
