// A kind's pair, in LLVM's log format.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/JSON.h>

namespace ccgym
{

// Of int64_t, as all of LLVM's inlining features are.
struct Feature {
    std::string name;
    int64_t count = 1;
};

// Each thread has a pair of its own for each kind. If the host is lost, the compile ends at once
// with an error, and the launcher compiles again without advice.
class Channel
{
  public:
    // `variable` holds the pair's path. Null if it is not set.
    static Channel *ofThread(const char *variable);
    // For a fork, whose host has made this thread's pairs anew. Each episode starts again.
    static void reopenAll();

    void beginEpisode(const llvm::Module &module, llvm::ArrayRef<Feature> features,
                      llvm::StringRef advice);
    // Says nothing if the function is the last one, and neither has details.
    void setContext(llvm::StringRef function, llvm::json::Object details = {});
    int64_t ask(llvm::ArrayRef<int64_t> observation);

  private:
    explicit Channel(const std::string &base);
    void pollBriefly();

    int observations, advice;
    bool hasOneCore;
    unsigned pollsToSkip = 0, backOff = 0;
    std::string base, header, pending, context;
    bool hasBareContext = false;
    uint64_t number = 0;
};

// From now on, the plugin's kinds take the safe advice without asking.
void stopAsking();
bool isAsking();
// The same for a kind that $CCGYM_FUNCTION narrows to one function.
bool isAskingAbout(llvm::StringRef function);
// Added passes and the code generator are then only for these functions. With no names, every
// function is in focus. Questions about a whole module always are.
void focusOn(llvm::ArrayRef<llvm::StringRef> functions);
bool hasFocus();
bool isInFocus(llvm::StringRef function);

// Whether this process is a linker, and not a compiler.
bool isLink();
// A name as a JSON string. What is not UTF-8 is replaced.
llvm::json::Value asText(llvm::StringRef name);
// Without the suffix that a link adds to tell private functions apart, which is not stable.
llvm::StringRef lastingName(const llvm::Function &function);

} // namespace ccgym
