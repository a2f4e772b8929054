"""The model files of CRFsuite, CRF++, Wapiti and LIBLINEAR."""
