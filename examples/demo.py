"""Pick the best of a dozen classifiers of handwritten digits, without testing each one on every image."""

from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import armwise as aw

CLASSIFIERS = {
    "AdaBoost": AdaBoostClassifier(n_estimators=20, random_state=0),
    "Bernoulli naive Bayes": BernoulliNB(),
    "decision tree": DecisionTreeClassifier(random_state=0),
    "Gaussian naive Bayes": GaussianNB(),
    "linear discriminant": LinearDiscriminantAnalysis(),
    "logistic regression": LogisticRegression(max_iter=1000),
    "nearest neighbours": KNeighborsClassifier(15),
    "perceptron": Perceptron(random_state=0),
    "random forest": RandomForestClassifier(20, random_state=0),
    "random tree": ExtraTreeClassifier(random_state=0),
    "ridge": RidgeClassifier(),
    "support vector machine": SVC(C=10),
}


def is_right(classifier, example):
    image, digit = example
    return classifier.predict([image])[0] == digit


def main():
    images, digits = load_digits(return_X_y=True)
    train_images, test_images, train_digits, test_digits = train_test_split(
        images / 16, digits, train_size=600, stratify=digits, random_state=0
    )
    for classifier in CLASSIFIERS.values():
        classifier.fit(train_images, train_digits)
    examples = list(zip(test_images, test_digits, strict=True))
    print(f"Which of {len(CLASSIFIERS)} classifiers reads handwritten digits best?")
    print(f"One evaluation tests one classifier on one of {len(examples):,} held-out images.\n", flush=True)

    result = aw.find(CLASSIFIERS, is_right, examples=examples, goal=aw.Best(delta=0.05), seed=0)

    every_pair = len(CLASSIFIERS) * len(examples)
    saved = 1 - result.samples / every_pair
    accuracy = {name: classifier.score(test_images, test_digits) for name, classifier in CLASSIFIERS.items()}
    best, second = sorted(accuracy, key=accuracy.get, reverse=True)[:2]
    print(result)
    print(f"\narmwise made {result.samples:,} of the {every_pair:,} possible evaluations, saving {saved:.0%}.")
    print(f"Making them all puts {best} first ({accuracy[best]:.1%}) and {second} second ({accuracy[second]:.1%}).")


if __name__ == "__main__":
    main()
