// The entry point of the text addon. lib/native/text-addon.ts declares its JavaScript API. It is
// separate from the engine addon so that metrics need no LibTorch, and because SentencePiece's
// symbols conflict with LibTorch's.
#include "binding/bridge.h"
#include "binding/child_reaper.h"
#include "edit_model/edit_processor.h"
#include "text/tokenizers/sentencepiece_tokenizer.h"
#include "text/tokenizers/sentencepiece_trainer.h"
#include "text/tokenizers/word_tokenizer.h"

namespace buntai::binding {

using core::CancellationToken;
using Texts = std::vector<std::string>;

template <>
inline constexpr const char* kHandleName<text::WordTokenizer> = "word tokenizer";
template <>
inline constexpr const char* kHandleName<text::SentencePieceTokenizer> = "SentencePiece tokenizer";
template <>
inline constexpr const char* kHandleName<edit_model::EditProcessor> = "edit processor";

// A tokenizer, and the number of threads that run each of its jobs.
template <class Tokenizer>
struct ParallelTokenizer {
  text::ParallelContext make_parallel_context(const CancellationToken& cancellation) const {
    return {thread_count, cancellation};
  }
  Tokenizer* operator->() const { return handle.get().get(); }

  Handle<Tokenizer> handle;
  int32_t thread_count;
};

// A batch of text::EditedText.
struct EditedTexts {
  Texts texts;
  core::Sequences edit_spans{.column_count = text::EditedText::kColumnCount};
};

namespace {

template <class Tokenizer>
ParallelTokenizer<Tokenizer> make_parallel_tokenizer(int32_t thread_count,
                                                     const auto&... arguments) {
  return {Handle(std::make_shared<Tokenizer>(arguments...)), thread_count};
}

// Returns `transform(index)` for each index of `texts`, computed on the calling thread.
Texts map_texts(const Texts& texts, const CancellationToken& cancellation, auto transform) {
  return text::ParallelContext{1, cancellation}.map(texts.size(), transform);
}

// Returns `encode_text(index)` for each index of `texts`.
core::Sequences encode_batch(const Texts& texts, const text::ParallelContext& parallel,
                             auto encode_text, int32_t column_count = 1) {
  core::Sequences sequences{.column_count = column_count};
  for (const auto& values : parallel.map(texts.size(), encode_text)) sequences.push_back(values);
  return sequences;
}

core::Sequences encode_sources(auto& tokenizer, const Texts& sources,
                               const text::ParallelContext& parallel, int32_t column_count = 1) {
  auto encode_source = [&](size_t index) { return tokenizer->encode_source(sources[index]); };
  return encode_batch(sources, parallel, encode_source, column_count);
}

// Returns `decode_output(source, output)` for each of `sources`.
EditedTexts decode_batch_with_edits(const Texts& sources, const core::Sequences& outputs,
                                    const text::ParallelContext& parallel, auto decode_output) {
  core::require(std::ssize(sources) == outputs.size(), "one output per source");
  auto rewrites = parallel.map(
      sources.size(), [&](size_t index) { return decode_output(sources[index], outputs[index]); });
  EditedTexts result;
  for (size_t index = 0; index < sources.size(); ++index) {
    result.edit_spans.push_back(rewrites[index].serialize_edits(sources[index]));
    result.texts.push_back(std::move(rewrites[index].text));
  }
  return result;
}

}  // namespace

template <>
struct Fields<EditedTexts> {
  static void visit(auto& value, auto&& field) {
    field("texts", value.texts);
    field("editSpans", value.edit_spans);
  }
};

// Converts to and from a Uint8Array.
template <>
struct Convert<text::Bytes> {
  static text::Bytes from_js(Napi::Value value) {
    const auto array = value.As<Napi::Uint8Array>();
    core::require(array.TypedArrayType() == napi_uint8_array, "a Uint8Array");
    return {std::string(array.Data(), array.Data() + array.ElementLength())};
  }
  static Napi::Value to_js(Napi::Env env, const text::Bytes& bytes) {
    return Napi::Buffer<char>::Copy(env, bytes.data.data(), bytes.data.size());
  }
};

template <>
struct Fields<edit_model::EditCalibration> {
  static void visit(auto& value, auto&& field) {
    field("proposalBias", value.proposal_bias);
    field("allowTokenEdits", value.allow_token_edits);
    field("networkWeight", value.network_weight);
  }
};

// Returns an object with the methods of text::Tokenizer.
template <class Tokenizer>
Napi::Object make_tokenizer_object(Napi::Env env, const ParallelTokenizer<Tokenizer>& self) {
  auto object = Napi::Object::New(env);
  define_method<Texts, Texts>(
      object, "addTrainingPairs",
      [self](const CancellationToken& cancellation, auto& sources, auto& targets) {
        self->add_training_pairs(sources, targets, self.make_parallel_context(cancellation));
      });
  define_method<std::string, Texts>(
      object, "addUnpairedText",
      [self](const CancellationToken& cancellation, auto& style_name, auto& texts) {
        const auto style = style_name == "source" ? text::kSourceStyle : text::kTargetStyle;
        self->add_unpaired_text(style, texts, self.make_parallel_context(cancellation));
      });
  define_method<>(
      object, "fitProposer",
      [self](const CancellationToken& cancellation) {
        self->fit_proposer(self.make_parallel_context(cancellation));
      },
      QueueKind::kBackground);
  define_method<>(object, "serializeVocabulary",
                  [self](const CancellationToken&) { return self->serialize_vocabulary(); });
  define_method<>(object, "getVocabularySizes", [self](const CancellationToken&) {
    return std::map<std::string, int32_t>{
        {"sourceVocabularySize", self->get_source_vocabulary_size()},
        {"targetVocabularySize", self->get_target_vocabulary_size()}};
  });
  define_method<Texts>(
      object, "encodeSources", [self](const CancellationToken& cancellation, auto& sources) {
        return encode_sources(self, sources, self.make_parallel_context(cancellation),
                              self->get_source_column_count());
      });
  define_method<Texts, Texts, std::optional<float>>(
      object, "encodePairs",
      [self](const CancellationToken& cancellation, auto& sources, auto& targets,
             auto& proposal_dropout) {
        core::EncodedPairs encoded_pairs{{.column_count = self->get_source_column_count()}, {}};
        auto encode_row = [&](size_t index) {
          return self->encode_pair(sources[index], targets.at(index), proposal_dropout.value_or(0));
        };
        for (const auto& pair :
             self.make_parallel_context(cancellation).map(sources.size(), encode_row))
          encoded_pairs.push_back(pair);
        return encoded_pairs;
      });
  define_method<Texts, core::Sequences>(
      object, "decode",
      [self](const CancellationToken& cancellation, auto& sources, auto& outputs) {
        core::require(std::ssize(sources) == outputs.size(), "one output per source");
        auto decode_row = [&](size_t index) {
          return self->decode_with_edits(sources[index], outputs[index]).text;
        };
        return self.make_parallel_context(cancellation).map(sources.size(), decode_row);
      });
  define_method<Texts, core::Sequences>(
      object, "decodeWithEdits",
      [self](const CancellationToken& cancellation, auto& sources, auto& outputs) {
        return decode_batch_with_edits(
            sources, outputs, self.make_parallel_context(cancellation),
            [&](auto& source, auto output) { return self->decode_with_edits(source, output); });
      });
  define_method<>(object, "dispose", [self](const CancellationToken&) { self.handle.dispose(); });
  return object;
}

template <>
struct Convert<ParallelTokenizer<text::WordTokenizer>> {
  static Napi::Value to_js(Napi::Env env, const ParallelTokenizer<text::WordTokenizer>& self) {
    return make_tokenizer_object(env, self);
  }
};

template <>
struct Convert<Handle<edit_model::EditProcessor>> {
  static auto from_js(Napi::Value value) {
    return Handle<edit_model::EditProcessor>::from_object(value);
  }
};

template <>
struct Convert<ParallelTokenizer<edit_model::EditProcessor>> {
  static Napi::Value to_js(Napi::Env env,
                           const ParallelTokenizer<edit_model::EditProcessor>& self) {
    auto object = make_tokenizer_object(env, self);
    self.handle.attach_to(object);
    define_method<Texts, Texts>(
        object, "addProposerPairs",
        [self](const CancellationToken& cancellation, auto& sources, auto& targets) {
          self->add_proposer_pairs(sources, targets, self.make_parallel_context(cancellation));
        });
    define_method<>(object, "releaseCorpus",
                    [self](const CancellationToken&) { self->release_corpus(); });
    define_method<edit_model::EditCalibration>(object, "setCalibration",
                                               [self](const CancellationToken&, auto& calibration) {
                                                 self->set_calibration(calibration);
                                               });
    define_method<>(object, "serializeCounts", [self](const CancellationToken&) {
      return text::Bytes{self->serialize_counts()};
    });
    define_method<Texts, core::Sequences, Handle<edit_model::EditProcessor>, std::optional<float>>(
        object, "encodeCycle",
        [self](const CancellationToken& cancellation, auto& sources, auto& outputs, auto& reverse,
               auto& proposal_dropout) {
          return self->encode_cycle(sources, outputs, *reverse.get(), proposal_dropout.value_or(0),
                                    cancellation);
        });
    return object;
  }
};

template <>
struct Convert<std::shared_ptr<text::Mecab>> {
  static Napi::Value to_js(Napi::Env env, const std::shared_ptr<text::Mecab>& self) {
    auto object = Napi::Object::New(env);
    auto get_info = [entry_count = self->get_entry_count()](const Napi::CallbackInfo& info) {
      auto result = Napi::Object::New(info.Env());
      result.Set("version", text::Mecab::get_version());
      result.Set("entries", entry_count);
      return result;
    };
    object.Set("getInfo", Napi::Function::New(env, get_info));
    define_method<Texts>(
        object, "tokenize", [self](const CancellationToken& cancellation, auto& texts) {
          return map_texts(texts, cancellation,
                           [&](size_t index) { return self->segment_with_spaces(texts[index]); });
        });
    define_method<text::SerializedVocabulary, int32_t, int32_t>(
        object, "createWordTokenizer",
        [self](const CancellationToken&, auto& serialized_vocabulary, int32_t placeholder_count,
               int32_t thread_count) {
          return make_parallel_tokenizer<text::WordTokenizer>(
              thread_count, self, serialized_vocabulary, placeholder_count);
        });
    define_method<text::SerializedVocabulary, text::Bytes, int32_t>(
        object, "createEditProcessor",
        [self](const CancellationToken&, auto& serialized_vocabulary, auto& serialized_counts,
               int32_t thread_count) {
          return make_parallel_tokenizer<edit_model::EditProcessor>(
              thread_count, self, serialized_vocabulary, serialized_counts.data);
        });
    return object;
  }
};

template <>
struct Fields<text::NeologdTables> {
  static void visit(auto& value, auto&& field) {
    field("characters", value.characters);
    field("runs", value.runs);
  }
};

template <>
struct Fields<text::SentencePieceOptions> {
  static void visit(auto& value, auto&& field) {
    field("model", value.model);
    field("offsetModel", value.offset_model);
    field("prefix", value.prefix);
    field("neologd", value.neologd);
    field("sentinelIds", value.sentinel_ids);
    field("hasDummyPrefix", value.has_dummy_prefix);
    field("cleanUpSpaces", value.clean_up_spaces);
  }
};

template <>
struct Convert<Handle<text::SentencePieceTokenizer>> {
  static Napi::Value to_js(Napi::Env env, const Handle<text::SentencePieceTokenizer>& self) {
    auto object = Napi::Object::New(env);
    define_method<Texts>(
        object, "encodeTexts", [self](const CancellationToken& cancellation, auto& texts) {
          return encode_batch(texts, {1, cancellation},
                              [&](size_t index) { return self->encode_text(texts[index]); });
        });
    define_method<Texts>(object, "encodeSources",
                         [self](const CancellationToken& cancellation, auto& sources) {
                           return encode_sources(self, sources, {1, cancellation});
                         });
    define_method<Texts, Texts>(
        object, "encodePairs",
        [self](const CancellationToken& cancellation, auto& sources, auto& targets) {
          auto encode_row = [&](size_t index) { return self->encode_target(targets.at(index)); };
          return core::EncodedPairs{encode_sources(self, sources, {1, cancellation}),
                                    encode_batch(sources, {1, cancellation}, encode_row)};
        });
    define_method<Texts>(object, "findUnknownCharacters",
                         [self](const CancellationToken& cancellation, auto& texts) {
                           return map_texts(texts, cancellation, [&](size_t index) {
                             return self->find_unknown_characters(texts[index]);
                           });
                         });
    define_method<Texts, core::Sequences, bool>(
        object, "decode",
        [self](const CancellationToken& cancellation, auto& sources, auto& outputs, bool is_raw) {
          core::require(std::ssize(sources) == outputs.size(), "one output per source");
          return map_texts(sources, cancellation, [&](size_t index) {
            return is_raw ? self->decode_raw(outputs[index])
                          : self->decode_restored(sources[index], outputs[index]);
          });
        });
    define_method<Texts, core::Sequences, bool>(
        object, "decodeWithEdits",
        [self](const CancellationToken& cancellation, auto& sources, auto& outputs, bool is_raw) {
          return decode_batch_with_edits(sources, outputs, {1, cancellation},
                                         [&](auto& source, auto output) {
                                           return self->decode_with_edits(source, output, is_raw);
                                         });
        });
    define_method<>(object, "dispose", [self](const CancellationToken&) { self.dispose(); });
    return object;
  }
};

static Napi::Object initialize_addon(Napi::Env env, Napi::Object exports) {
  Bridge::install(env, exports);
  install_child_reaper(env, exports);
  define_method<std::string>(exports, "openMecab", [](const CancellationToken&, auto& directory) {
    return std::make_shared<text::Mecab>(directory);
  });
  define_method<text::SentencePieceOptions>(
      exports, "openSentencePiece", [](const CancellationToken&, auto& options) {
        return Handle(std::make_shared<text::SentencePieceTokenizer>(options));
      });
  define_method<Texts, std::map<std::string, std::string>>(
      exports, "trainSentencePiece", [](const CancellationToken&, auto& sentences, auto& flags) {
        return text::Bytes{text::train_sentencepiece_model(sentences, flags)};
      });
  return exports;
}

NODE_API_MODULE(text, initialize_addon)

}  // namespace buntai::binding
