import ranks = require('tiktoken/encoders/o200k_base.json');
import lite = require('tiktoken/lite');

// The package ships this file with the vocabulary and the wasm inside it: 2 MB, where all of tiktoken is 23.
export = new lite.Tiktoken(ranks.bpe_ranks, ranks.special_tokens, ranks.pat_str);
