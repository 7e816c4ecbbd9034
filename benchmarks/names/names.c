/* The names model in C89. docs/names.md gives the arithmetic; WIDTH is defined when compiling. */
#include <string.h>

#include "bench.h"

#define END 0
#define WHOLE 256
#define TRAINING_SHARPNESS 16
#define GREEDY 0
#define NAMES 11
#define MIN_WORDS 2
#define MAX_WORDS 6

/* C89 lets >> do as it likes with a negative number. This compiles only where it rounds down. */
typedef char shift_rounds_down[(-17 >> 4) == -2 ? 1 : -1];

typedef short Row[WIDTH];

static int tokens, examples, epochs, seed, name_sharpness, infer;
static unsigned char exp_table[256];
static unsigned char *stream; /* every name's tokens, each name closed by END */
static char **words;

static Row *e1, *e2, *weights;
static short *bias;

static unsigned random_state;
static int context[WIDTH];
static int *shares;
static unsigned char *guesses; /* for each example, the widest token */
static short *right_shares;    /* and the right token's share */

static void seed_random(int value)
{
    random_state = value & 0xFFFF ? value & 0xFFFF : 1;
}

static int next_random(void)
{
    random_state ^= random_state << 7 & 0xFFFF;
    random_state ^= random_state >> 9;
    random_state ^= random_state << 8 & 0xFFFF;
    return (int)random_state;
}

/* At -O2, GCC 2.95 inlines a function only if it is told to. */
#ifdef __GNUC__
__inline__
#endif
static int saturate(int value)
{
    if ((unsigned)value + 32768 > 65535) /* one comparison, for both ends */
        value = (value >> 31) ^ 32767;
    return value;
}

/* The first token, from `first` on, with the largest share. */
static int widest(int first)
{
    int t, best = first;

    for (t = first + 1; t < tokens; t++)
        if (shares[t] > shares[best])
            best = t;
    return best;
}

/* Turn the scores in `shares` into shares. */
static void softmax(int sharpness)
{
    int t, index, scale, best = shares[widest(0)], total = 0, left = WHOLE;

    for (t = 0; t < tokens; t++) {
        index = (best - shares[t]) * sharpness >> 7;
        shares[t] = exp_table[index < 255 ? index : 255];
        total += shares[t];
    }
    scale = (65536 + total / 2) / total; /* the total is at least 256, so this never reaches 511 */
    for (t = 0; t < tokens; t++) {
        shares[t] = (shares[t] * scale + 128) >> 8;
        left -= shares[t];
    }
    shares[widest(0)] += left;
}

static void forward(int a, int b, int sharpness)
{
    int t, d, score;

    for (d = 0; d < WIDTH; d++)
        context[d] = (e1[a][d] >> 8) + (e2[b][d] >> 8);
    for (t = 0; t < tokens; t++) {
        score = (bias[t] >> 8) * 16;
        for (d = 0; d < WIDTH; d++)
            score += (weights[t][d] >> 8) * context[d];
        shares[t] = saturate(score);
    }
    softmax(sharpness);
}

static void step(int a, int b, int example)
{
    int t, d, error, back[WIDTH];

    forward(a, b, TRAINING_SHARPNESS);
    shares[stream[example]] -= WHOLE;
    memset(back, 0, sizeof back);
    for (t = 0; t < tokens; t++) {
        error = shares[t];
        bias[t] = saturate(bias[t] - error);
        for (d = 0; d < WIDTH; d++) {
            back[d] += (weights[t][d] >> 8) * error >> 4;
            weights[t][d] = saturate(weights[t][d] - (error * context[d] >> 4));
        }
    }
    for (d = 0; d < WIDTH; d++) {
        e1[a][d] = saturate(e1[a][d] - saturate(back[d]));
        e2[b][d] = saturate(e2[b][d] - saturate(back[d]));
    }
}

static void guess(int a, int b, int example)
{
    forward(a, b, TRAINING_SHARPNESS);
    guesses[example] = (unsigned char)widest(0);
    right_shares[example] = (short)shares[stream[example]];
}

static void each_example(void (*visit)(int a, int b, int example))
{
    int example, a = END, b = END;

    for (example = 0; example < examples; example++) {
        visit(a, b, example);
        a = stream[example] == END ? END : b;
        b = stream[example];
    }
}

static void randomise(Row *table)
{
    int t, d;

    for (t = 0; t < tokens; t++)
        for (d = 0; d < WIDTH; d++)
            table[t][d] = (short)((next_random() & 1023) - 512);
}

static void train(void)
{
    int epoch;

    seed_random(seed);
    randomise(e1);
    randomise(e2);
    randomise(weights);
    memset(bias, 0, tokens * sizeof *bias);
    for (epoch = 0; epoch < epochs; epoch++)
        each_example(step);
}

static int roll(void)
{
    int t = 0, left = next_random() & 255;

    while ((left -= shares[t]) >= 0)
        t++;
    return t;
}

static void write_name(int name_seed)
{
    int count, token, a = END, b = END;

    seed_random(name_seed);
    for (count = 0; count < MAX_WORDS; count++) {
        forward(a, b, name_sharpness == GREEDY ? TRAINING_SHARPNESS : name_sharpness);
        if (count < MIN_WORDS) {
            shares[widest(1)] += shares[END];
            shares[END] = 0;
        }
        token = name_sharpness == GREEDY ? widest(0) : roll();
        if (token == END)
            break;
        if (count > 0)
            bench_write_bytes(" ", 1);
        bench_write_bytes(words[token], strlen(words[token]));
        a = b;
        b = token;
    }
    bench_write_bytes("\n", 1);
}

/* The rest of the input is the vocabulary, each word closed by a zero. */
static void read_words(void)
{
    size_t size = bench_input_left();
    char *text = bench_alloc(size);
    int t;

    bench_read_bytes(text, size);
    words = bench_alloc(tokens * sizeof *words);
    for (t = 0; t < tokens; t++) {
        words[t] = text;
        text += strlen(text) + 1;
    }
}

void bench_setup(void)
{
    tokens = bench_read_int();
    examples = bench_read_int();
    epochs = bench_read_int();
    seed = bench_read_int();
    name_sharpness = bench_read_int();
    infer = bench_read_int();
    bench_read_bytes(exp_table, sizeof exp_table);
    stream = bench_alloc(examples);
    bench_read_bytes(stream, examples);
    read_words();

    e1 = bench_alloc(tokens * sizeof *e1);
    e2 = bench_alloc(tokens * sizeof *e2);
    weights = bench_alloc(tokens * sizeof *weights);
    bias = bench_alloc(tokens * sizeof *bias);
    shares = bench_alloc(tokens * sizeof *shares);
    guesses = bench_alloc(examples * sizeof *guesses);
    right_shares = bench_alloc(examples * sizeof *right_shares);
    if (infer)
        train();
}

unsigned long bench_run(void)
{
    if (infer) {
        each_example(guess);
        return examples;
    }
    train();
    return (unsigned long)epochs * examples;
}

static void write_table(Row *table)
{
    int t;

    for (t = 0; t < tokens; t++)
        bench_write_i16(table[t], WIDTH);
}

void bench_finish(void)
{
    int i;

    write_table(e1);
    write_table(e2);
    write_table(weights);
    bench_write_i16(bias, tokens);
    for (i = 0; i < NAMES; i++)
        write_name(seed + i);
    for (i = 0; infer && i < examples; i++) {
        bench_write_bytes(guesses + i, 1);
        bench_write_i16(right_shares + i, 1);
    }
}
