# pin(NAME, file under pool/main/ of a Debian mirror, its SHA-256, upstream repository, upstream commit)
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
